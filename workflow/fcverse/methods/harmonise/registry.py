"""The levels of the `harmonise` axis. A level's function fits on some scans, and returns what can be applied to all."""

from fcverse.core.registry import Entry, Registry

HARMONISE = Registry(
    "harmonise",
    [
        Entry("none", "Connectivity as estimated."),
        Entry(
            "combat",
            "ComBat, which removes each site's shift and scale from every edge and keeps the covariates' effects.",
            "fcverse.methods.harmonise.combat:fit_combat",
            citation="Fortin et al., 2017",
        ),
    ],
)
