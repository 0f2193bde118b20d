"""Read the mapping of each of Cycles' panoramic cameras."""

import math

import bpy
from splatlod.offline.projections import mappings

CIRCLE = 2.0, 2.0  # a sensor on which the picture's edges are at radius 1


def mapping_of(data: bpy.types.Camera, aspect: float) -> mappings.Mapping | None:
    """Return a camera's mapping for a picture so many times as wide as it is high, or None if it is not known."""
    match data.panorama_type if data.type == "PANO" else None:
        case "EQUIRECTANGULAR":
            longitudes, latitudes = (data.longitude_min, data.longitude_max), (data.latitude_min, data.latitude_max)
            return mappings.Equirectangular(longitudes, latitudes)
        case "CENTRAL_CYLINDRICAL":
            longitudes = data.central_cylindrical_range_u_min, data.central_cylindrical_range_u_max
            low, high = data.central_cylindrical_range_v_min, data.central_cylindrical_range_v_max
            radius = data.central_cylindrical_radius
            return mappings.CentralCylindrical(longitudes, (low / radius, high / radius))
        case "EQUIANGULAR_CUBEMAP_FACE":
            return mappings.CubemapFace()
        case "MIRRORBALL":
            return mappings.Equisolid(CIRCLE, math.tau, 0.5)
        case "FISHEYE_EQUIDISTANT":
            return mappings.Polynomial(CIRCLE, data.fisheye_fov, (0.0, data.fisheye_fov / 2))
        case "FISHEYE_EQUISOLID":
            return mappings.Equisolid(_sensor(data, aspect), data.fisheye_fov, data.fisheye_lens)
        case "FISHEYE_LENS_POLYNOMIAL":
            coefficients = tuple(-getattr(data, f"fisheye_polynomial_k{power}") for power in range(5))
            return mappings.Polynomial(_sensor(data, aspect), data.fisheye_fov, coefficients)
    return None


def _sensor(data: bpy.types.Camera, aspect: float) -> tuple[float, float]:
    """Return the width and height of the part of the sensor that the picture fills."""
    size = data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width
    fits_width = data.sensor_fit == "HORIZONTAL" or (data.sensor_fit == "AUTO" and aspect > 1)
    return (size, size / aspect) if fits_width else (size * aspect, size)
