// Package hpctoolkit reads the databases that HPCToolkit's hpcprof writes, in
// version 4 of their format (FORMATS.md, which each database includes).
//
// Opening one reads meta.db, which holds the calling contexts, and the tables of
// profile.db and trace.db. A rank's values and traces are read when the merge
// asks for that rank. cct.db repeats profile.db in another order, and is not read.
package hpctoolkit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
)

// Format is the entry for HPCToolkit. It also claims older databases and raw
// measurements, to say what they are. Any file of a database stands for all of it.
var Format = readkit.Format{
	Name:     "an HPCToolkit database",
	IsFolder: func(path string) bool { return isDatabase(path) || isOld(path) || isRaw(path) },
	IsFile: func(head []byte) bool {
		return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte("HPCRUN-")) || isExperiment(head)
	},
	Many: true,
	Open: open,
}

func isDatabase(folder string) bool {
	return slices.ContainsFunc([]string{metaFile.name, profileFile.name}, func(name string) bool {
		return bytes.HasPrefix(headOf(filepath.Join(folder, name)), []byte(magic))
	})
}

func isOld(folder string) bool { return isExperiment(headOf(filepath.Join(folder, "experiment.xml"))) }

func isExperiment(head []byte) bool {
	return bytes.HasPrefix(head, []byte("<")) && bytes.Contains(head, []byte("HPCToolkitExperiment"))
}

func isRaw(folder string) bool {
	entries, _ := os.ReadDir(folder) // a folder that cannot be read is reported by package input
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".hpcrun" })
}

func headOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	head, _ := unzip.Head(path, readkit.HeadSize)
	return head
}

func folderOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Clean(path)
	}
	return filepath.Dir(path)
}

func open(r readkit.Request) (*readkit.Contents, error) {
	folder := folderOf(r.Paths[0])
	for _, path := range r.Paths[1:] {
		if other := folderOf(path); other != folder {
			return nil, fmt.Errorf("%s and %s each hold a whole run; merge each run by itself", folder, other)
		}
	}
	switch {
	case isDatabase(folder):
	case isOld(folder):
		return nil, fmt.Errorf(
			"%s is an HPCToolkit database of an older version (experiment.xml), and hpcimb reads version %d; %s",
			folder, version, newerAdvice)
	case isRaw(folder):
		return nil, fmt.Errorf("%s holds HPCToolkit's raw measurements; run hpcstruct and then hpcprof on it, "+
			"and name the database that hpcprof writes", folder)
	default:
		return nil, fmt.Errorf("%s is one of HPCToolkit's files; name the folder of a whole database, "+
			"with its meta.db and profile.db", r.Paths[0])
	}
	d, err := openDatabase(folder, r.Rate)
	if err != nil {
		return nil, err
	}
	return d.contents(), nil
}
