package cct

// Activity says what a worker was doing, in the terms that reports use.
type Activity string

// The activities.
const (
	Work          Activity = "work"
	Waiting       Activity = "waiting"
	Communication Activity = "communication"
	Overhead      Activity = "overhead"
	Blocked       Activity = "blocked"
	Startup       Activity = "startup"
	Unclassified  Activity = "unclassified"
	Paused        Activity = "paused"
	Stop          Activity = "stopped"
)
