package pipeline

import (
	"errors"
	"os"
	"time"

	"github.com/hpcimb/hpcimb/internal/store/db"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
)

// Newest returns the measurement in the current folder that changed last or, if
// databases count, the measurement or database.
func Newest(databases bool) (string, error) {
	entries, err := os.ReadDir(".")
	if err != nil {
		return "", err
	}
	var name string
	var latest time.Time
	for _, entry := range entries {
		info, err := os.Stat(entry.Name())
		if err != nil || info.ModTime().Before(latest) || entry.Name()[0] == '.' {
			continue
		}
		if measurement.Is(entry.Name()) || databases && db.Is(entry.Name()) {
			name, latest = entry.Name(), info.ModTime()
		}
	}
	if name == "" {
		return "", errors.New("there is no result in this folder; name one, or make one with `hpcimb run -- ./program`")
	}
	return name, nil
}
