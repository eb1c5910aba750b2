// Package rules tells the user's code from libraries, and waiting from work.
package rules

// File is the name and contents of a site's own rules.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
