package merge

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// MaxShards is far more than any job array has tasks. It bounds the list of missing ones.
const MaxShards = 1 << 20

// encode avoids JSON, which would change a path that is not UTF-8.
func (l *Label) encode() []byte {
	var files, paths, notes []byte
	for _, file := range l.Rules {
		files = codec.Append(files, file.Name, file.Text)
	}
	for _, m := range l.PathMap {
		paths = codec.Append(paths, m.Old, m.New)
	}
	for _, n := range l.notes {
		notes = codec.Append(notes, n.Code, n.Message, n.Subject)
	}
	return codec.Append(nil, l.Count, l.Index, l.Run, l.Selection, l.NoTraces, l.Reading, files, paths, notes)
}

func decodeLabel(data []byte) (l Label, ok bool) {
	f := codec.NewFields(data)
	l.Count = int(f.Below(MaxShards + 1))
	l.Index = int(f.Below(uint64(l.Count)))
	l.Run, l.Selection, l.NoTraces, l.Reading = f.Text(), f.Text(), f.Number() != 0, f.Text()
	files, paths, notes := codec.NewFields(f.Bytes()), codec.NewFields(f.Bytes()), codec.NewFields(f.Bytes())
	for files.More() {
		l.Rules = append(l.Rules, rules.File{Name: files.Text(), Text: files.Text()})
	}
	for paths.More() {
		l.PathMap = append(l.PathMap, PathMapping{Old: paths.Text(), New: paths.Text()})
	}
	for notes.More() {
		l.notes = append(l.notes, note{cct.Warning{Code: notes.Text(), Message: notes.Text()}, notes.Text()})
	}
	return l, !f.Bad() && !files.Bad() && !paths.Bad() && !notes.Bad()
}
