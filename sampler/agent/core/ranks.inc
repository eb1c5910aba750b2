// The variables that give a process its rank, the number of ranks and the job, best first.
// internal/launcher has the same list.
{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
{"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
{"PMI_ID", "PMI_SIZE", "PMI_JOBID"},
{"PMIX_RANK", "PMIX_SIZE", "PMIX_NAMESPACE"},
{"PALS_RANKID", "PALS_NRANKS", "PALS_APID"},
{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
{"SLURM_PROCID", "SLURM_NTASKS", "SLURM_JOB_ID"},
