"""Small pieces of text that every form of the report shares."""


def place_name(lat: float, lon: float) -> str:
    return f"{abs(lat):.1f}{'S' if lat < 0 else 'N'} {abs(lon):.1f}{'W' if lon < 0 else 'E'}"
