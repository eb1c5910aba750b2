package sampler

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
)

// Measurement is what the agent wrote during one run.
type Measurement struct {
	// Ranks is sorted by rank, and not empty.
	Ranks []*Rank
	// Warnings name the files that were left out.
	Warnings []cct.Warning
}

// Rank is the files of the processes that make up one rank, and a source for a merge.
// A program that no launcher started is rank 0, with all its children.
type Rank struct {
	files *measurement.Rank
	whole *measurement.Measurement
}

// Open reads the headers of the files in measurement folders, or of single
// files, which may be compressed with gzip. All must come from one run.
func Open(paths ...string) (*Measurement, error) {
	opened, err := measurement.Open(paths...)
	if err != nil {
		return nil, err
	}
	m := &Measurement{Warnings: opened.Warnings}
	for _, files := range opened.Ranks {
		m.Ranks = append(m.Ranks, &Rank{files, opened})
	}
	return m, nil
}

// Load reads the rank's files. A damaged one yields its whole chunks, and a
// warning in the profile. A rank that has lost its work has no threads.
func (r *Rank) Load() (*cct.Profile, error) { return r.files.Load() }

// Measurement tells a merge which ranks were to be measured, and which files were left out.
func (r *Rank) Measurement() (selection string, warnings []cct.Warning) {
	return r.whole.Selection, r.whole.Warnings
}
