"""From supplied series to cleaned ones: motion, denoising and frequency bands."""
