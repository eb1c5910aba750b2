package db

import (
	"strconv"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/metrics"
)

const logbookSection = "logbook/" // followed by the rank

func (w *writer) logbooks(data metrics.Data) error {
	journalled, ok := data.(metrics.Journalled)
	workers := data.Run().Workers
	for i := 0; ok && len(data.Run().Streams) > 0 && i < len(workers); i++ {
		if i > 0 && workers[i].Rank == workers[i-1].Rank {
			continue
		}
		book, err := journalled.Logbook(workers[i].Rank)
		if err != nil {
			return err
		}
		if book != nil {
			w.section(logbookSection+strconv.Itoa(workers[i].Rank), codec.AppendLogbook(nil, book))
		}
	}
	return w.err
}

// Logbook reads the journals of a rank, or returns nil if it has none.
func (d *Data) Logbook(rank int) (*cct.Logbook, error) {
	name := logbookSection + strconv.Itoa(rank)
	if _, ok := d.file.sections[name]; !ok {
		return nil, nil
	}
	data, err := d.file.section(name)
	if err != nil {
		return nil, err
	}
	book, err := codec.Logbook(data, d.tree.Len())
	return book, d.file.damaged(err)
}
