// From a place on a map to its latitude and longitude. The service says which projection it used.

const DEGREES = 180 / Math.PI;
// Equal Earth's polynomial: Šavrič, Patterson and Jenny (2018), Int. J. Geogr. Inf. Sci. 33, 454.
const [A1, A2, A3, A4] = [1.340264, -0.081106, 0.000893, 0.003796];
const M = Math.sqrt(3) / 2;

function fromEqualEarth(x, y) {
  const slope = (t) => A1 + 3 * A2 * t ** 2 + 7 * A3 * t ** 6 + 9 * A4 * t ** 8;
  let t = y;
  for (let round = 0; round < 8; round++) t -= (A1 * t + A2 * t ** 3 + A3 * t ** 7 + A4 * t ** 9 - y) / slope(t);
  const lon = (M * x * slope(t)) / Math.cos(t);
  return [Math.asin(Math.sin(t) / M), Math.abs(lon) <= Math.PI ? lon : NaN];
}

function fromAzimuthal(x, y, [lat, lon]) {
  const distance = Math.hypot(x, y) || 1e-12;
  const angle = 2 * Math.asin(distance / 2);
  const [sine, cosine] = [Math.sin(angle), Math.cos(angle)];
  const north = Math.asin(cosine * Math.sin(lat) + (y * sine * Math.cos(lat)) / distance);
  return [north, lon + Math.atan2(x * sine, distance * Math.cos(lat) * cosine - y * Math.sin(lat) * sine)];
}

/** `across` and `down` run from 0 to 1. Null off the globe. */
export function placeAt({ centre, extent: [left, right, bottom, top], radius }, [across, down]) {
  const [x, y] = [(left + across * (right - left)) / radius, (top - down * (top - bottom)) / radius];
  const angles = centre ? fromAzimuthal(x, y, centre.map((degrees) => degrees / DEGREES)) : fromEqualEarth(x, y);
  const [lat, lon] = angles.map((angle) => angle * DEGREES);
  return Number.isNaN(lat + lon) ? null : { lat, lon: ((lon + 540) % 360) - 180 };
}

export const spanKm = ({ extent: [, , bottom, top] }) => (top - bottom) / 1000;

export const placeName = ({ lat, lon }) =>
  `${Math.abs(lat).toFixed(2)}°${lat < 0 ? "S" : "N"} ${Math.abs(lon).toFixed(2)}°${lon < 0 ? "W" : "E"}`;
