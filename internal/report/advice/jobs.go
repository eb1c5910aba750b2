package advice

// Job is a command of a build, a script or a workflow, which runs while slots are empty.
type Job struct {
	Several bool // it stands for many, which are too brief or too many to be named
}

// Advice returns one thing to try.
func (j Job) Advice() string {
	if j.Several {
		return "run more of these commands at once, if they do not depend on each other"
	}
	return "if it needs none of the jobs before it, start it first, so that they run beside it; " +
		"what it then still runs alone is saved only by splitting it or making it faster"
}
