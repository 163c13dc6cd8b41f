"""Compiles the kernels into their cache, by a small audit on each kind of grid."""

from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.synthetic.atmosphere import Atmosphere
from wxaudit.physics.synthetic.features import Jet, Vortex
from wxaudit.physics.synthetic.forecasts import SampledForecast
from wxaudit.physics.synthetic.geometries import lambert, octahedral, regional, stretched
from wxaudit.physics.synthetic.waves import Weather


def main():
    storm = Vortex(latitude=55.0, longitude=3.0, depth_hpa=26.0, radius_km=400.0)
    atmosphere = Atmosphere((Jet(), storm, Weather(0)))
    patch = lambert(80.0, (40, 40), latitude=55.0, longitude=3.0)
    box = regional(1, south=35, north=70, west=-20, east=25)
    for geometry in (box, patch, stretched(patch, octahedral(24)).geometry):
        source = Source([SampledForecast(atmosphere, geometry, leads=(0, 6))])
        with run(Inputs(source, source), executor=Executor("synchronous")):
            pass


if __name__ == "__main__":
    main()
