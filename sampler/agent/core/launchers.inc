// Programs that start ranks. internal/launcher has the same list.
"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "prte", "prun",
"mpiexec.hydra", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpirun_rsh", "mpispawn",
"srun", "aprun", "jsrun", "flux", "palsd", "ssh", "rsh",
