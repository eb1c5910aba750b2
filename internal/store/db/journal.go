package db

import (
	"strconv"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/metrics"
)

const journalSection = "logbook/" // followed by the rank

func (w *writer) journals(data metrics.Data) error {
	journalled, ok := data.(metrics.Journalled)
	workers := data.Run().Workers
	for i := 0; ok && len(data.Run().Streams) > 0 && i < len(workers); i++ {
		if i > 0 && workers[i].Rank == workers[i-1].Rank {
			continue
		}
		journals, err := journalled.Journals(workers[i].Rank)
		if err != nil {
			return err
		}
		if journals != nil {
			w.section(journalSection+strconv.Itoa(workers[i].Rank), codec.AppendJournals(nil, journals))
		}
	}
	return w.err
}

// Journals reads the journals of a rank, or returns nil if it has none.
func (d *Data) Journals(rank int) (*cct.Journals, error) {
	name := journalSection + strconv.Itoa(rank)
	if _, ok := d.file.sections[name]; !ok {
		return nil, nil
	}
	data, err := d.file.section(name)
	if err != nil {
		return nil, err
	}
	journals, err := journal.Decode(data, d.tree.Len())
	return journals, d.file.damaged(err)
}
