package viewer

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/query/timeline"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// The size of a raster: the usual one, which an offline file holds, and the largest.
const (
	usualColumns, mostColumns = 1600, 4000
	usualLanes, mostLanes     = 64, 256
)

// keptRasterBytes is enough for a screen of lanes over a quarter of an hour.
const keptRasterBytes = 192 << 20

// answerTimeline bins a window of the whole run, whatever stretch is analysed.
func answerTimeline(q *query) (any, error) {
	run := q.whole.data.Run()
	if err := run.NeedTraces(); err != nil {
		return nil, badQuestion{err}
	}
	o, err := q.window()
	if err != nil {
		return nil, err
	}
	o.Columns, err = q.integer("columns", usualColumns, 1, mostColumns)
	if err != nil {
		return nil, err
	}
	lanes, err := q.integer("rows", usualLanes, 1, mostLanes)
	if err != nil {
		return nil, err
	}
	o.Contexts, err = q.marks()
	if err != nil {
		return nil, err
	}
	o.Workers = timeline.Choose(o.Workers, lanes,
		timeline.Notable(run, q.report.Findings, timeline.Clip(q.path, o.From, o.To)))
	raster, err := q.bin(o)
	if err != nil {
		return nil, err
	}
	legs := [][3]float64{}
	path, manner := timeline.Coarsen(timeline.Clip(q.path, raster.From, raster.To), raster.From, raster.To)
	for _, leg := range path {
		if _, shown := slices.BinarySearch(raster.Workers, leg.Worker); shown {
			legs = append(legs, [3]float64{float64(leg.Worker), leg.From.Round(time.Microsecond).Seconds(),
				leg.To.Round(time.Microsecond).Seconds()})
		}
	}
	activities := make([]object, len(timeline.Activities))
	for i, a := range timeline.Activities {
		seen := slices.ContainsFunc(raster.Cells, func(c timeline.Cell) bool { return c.Shares[i] > 0 })
		activities[i] = object{"name": a, "colour": palette.Activity(a).String(), "seen": seen}
	}
	cells, places := q.pack(raster.Cells)
	return object{
		"from": raster.From.Seconds(), "to": raster.To.Seconds(), "columns": raster.Columns, "workers": raster.Workers,
		"cells": cells, "places": places, "activities": activities, "path": legs, "pathName": "critical path" + manner,
		"marked": o.Contexts != nil,
	}, nil
}

// binned is a raster, and what was asked for.
type binned struct {
	asked  timeline.Options
	raster *timeline.Raster
}

// bin spares the traces if only the selection has changed since the last raster.
func (q *query) bin(o timeline.Options) (*timeline.Raster, error) {
	if last := q.lastRaster.Load(); last != nil && last.asked.From == o.From && last.asked.To == o.To &&
		last.asked.Columns == o.Columns && slices.Equal(last.asked.Workers, o.Workers) {
		if raster := last.raster.Rechosen(o.Contexts); raster != nil {
			return raster, nil
		}
	}
	o.KeepBytes, o.Progress = keptRasterBytes, q.options.Progress.Passes("reading the traces")
	raster, err := timeline.Bin(q.ctx, q.whole.data, o)
	if err == nil {
		q.lastRaster.Store(&binned{o, raster})
	}
	return raster, err
}

// window reads FROM_TO_FIRST_LAST: seconds, and workers up to but not including the last.
func (q *query) window() (o timeline.Options, err error) {
	text := q.values.Get("window")
	o.Workers = timeline.All(q.whole.data.Run())
	if text == "" {
		return o, nil
	}
	if parts := strings.Split(text, "_"); len(parts) == 4 {
		first, firstErr := strconv.Atoi(parts[2])
		last, lastErr := strconv.Atoi(parts[3])
		if firstErr == nil && lastErr == nil && 0 <= first && first < last && last <= len(o.Workers) {
			o.Workers = o.Workers[first:last]
			o.From, o.To, err = q.interval(parts[0], parts[1])
			return o, err
		}
	}
	return o, badf("the window is %q; give FROM_TO_FIRST_LAST, in seconds and workers", text)
}

// marks returns the contexts of the selection, or nil if the user has made none.
func (q *query) marks() ([]bool, error) {
	key := views.Key(q.values.Get("sel"))
	if key == key.View() {
		return nil, nil
	}
	members, err := q.whole.model.Members(key, true)
	if err != nil {
		return nil, badQuestion{err}
	}
	marks := make([]bool, q.data.Tree().Len())
	for _, id := range members {
		marks[id] = true
	}
	return marks, nil
}

// pack gives these bytes for each cell: the share of each activity; that of the
// selection; and, low byte first, an index into the places. Shares are of 255.
// A place is a name and a key.
func (q *query) pack(cells []timeline.Cell) (packed []byte, places [][2]string) {
	places = [][2]string{{"other code", string(views.TopDown)}}
	ofContext, ofKey := map[cct.ContextID]uint16{}, map[views.Key]uint16{}
	place := func(id cct.ContextID) uint16 {
		if known, ok := ofContext[id]; ok {
			return known
		}
		key, name := q.whole.model.Holder(id)
		if _, ok := ofKey[key]; !ok && len(places) <= math.MaxUint16 && key != views.TopDown {
			ofKey[key], places = uint16(len(places)), append(places, [2]string{textfmt.Text(name), string(key)})
		}
		ofContext[id] = ofKey[key]
		return ofKey[key]
	}
	toByte := func(share float32) byte { return byte(min(share, 1)*math.MaxUint8 + 0.5) }
	for _, c := range cells {
		var below float32 // rounding the running sum keeps a full cell full
		for _, share := range c.Shares {
			packed, below = append(packed, toByte(below+share)-toByte(below)), below+share
		}
		packed = binary.LittleEndian.AppendUint16(append(packed, toByte(c.Chosen)), place(c.Context))
	}
	return packed, places
}
