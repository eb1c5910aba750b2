package cubex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"
)

const (
	inclusive   = "INCLUSIVE"
	indexMagic  = "CUBEX.INDEX"
	plainMagic  = "CUBEX.DATA"
	packedMagic = "ZCUBEX.DATA"
)

// valueType says how a value is stored: its size, and where and how its number lies within it.
type valueType struct {
	size, offset int
	float        bool
	signed       bool
	additive     bool
}

func typeOf(name string) (t valueType, known bool) {
	integer := func(size int) (valueType, bool) {
		return valueType{size: size, signed: name[0] != 'U' && name != "CHAR", additive: true}, true
	}
	name = strings.TrimSpace(name)
	switch name {
	case "DOUBLE", "FLOAT":
		return valueType{size: 8, float: true, additive: true}, true
	case "MINDOUBLE", "MAXDOUBLE":
		return valueType{size: 8, float: true}, true
	case "TAU_ATOMIC": // a count of four bytes, the least, the greatest, the sum, and the sum of squares
		return valueType{size: 36, offset: 20, float: true, additive: true}, true
	case "INT64", "UINT64", "INTEGER", "SIGNED INTEGER", "UNSIGNED INTEGER":
		return integer(8)
	case "INT32", "UINT32", "INT", "SIGNED INT", "UNSIGNED INT":
		return integer(4)
	case "INT16", "UINT16", "SHORT INT", "SIGNED SHORT INT", "UNSIGNED SHORT INT":
		return integer(2)
	case "INT8", "UINT8", "CHAR":
		return integer(1)
	}
	return valueType{}, false
}

func (t valueType) decode(order binary.ByteOrder, b []byte) float64 {
	var bits uint64
	switch t.size {
	case 1:
		bits = uint64(b[0])
	case 2:
		bits = uint64(order.Uint16(b))
	case 4:
		bits = uint64(order.Uint32(b))
	default:
		bits = order.Uint64(b[t.offset:])
	}
	if t.float {
		return math.Float64frombits(bits)
	}
	if spare := 64 - 8*t.size; t.signed {
		return float64(int64(bits<<spare) >> spare)
	}
	return float64(int64(bits)) // a counter that ran backwards is negative, and not huge
}

// table is a metric's values: a row for each of some calls, with a value for each location.
type table struct {
	metric
	valueType
	order   binary.ByteOrder
	rowSize int64
	packed  bool
	calls   []int    // of each row
	rows    []member // in the archive
}

func (t *table) fault(err error) error {
	return fmt.Errorf("the values of its metric %s are damaged (%w)", t.Name, err)
}

var errSize = errors.New("their size does not fit the call tree and the locations")

// readIndex finds the byte order, and which of the calls, given in the order of rows, have one.
func (t *table) readIndex(index io.Reader, all []int) error {
	const header = len(indexMagic) + 4 + 2 + 1 // the number 1, a version, and dense or sparse
	// Cube's libraries write 1 or 3. A header that states no kind has no list of rows either.
	const unstated, sparse, dense = 0, 1, 3
	data, err := io.ReadAll(io.LimitReader(index, int64(header+4*len(all)+8))) // more than any sound one has
	if err != nil {
		return err
	}
	if len(data) < header || !strings.HasPrefix(string(data[:header]), indexMagic) {
		return errors.New("they have no index")
	}
	t.order = binary.LittleEndian
	if data[len(indexMagic)] == 0 {
		t.order = binary.BigEndian
	}
	kind, list := data[header-1], data[header:]
	switch {
	case t.order.Uint32(data[len(indexMagic):]) != 1 || kind != unstated && kind != sparse && kind != dense:
		return errors.New("their index is of an unknown kind")
	case kind != sparse:
		t.calls = all
		return nil
	case len(list) < 4 || int64(len(list)-4) != 4*int64(t.order.Uint32(list)):
		return errors.New("their index has the wrong length")
	}
	seen := make([]bool, len(all))
	for entry := range slices.Chunk(list[4:], 4) {
		position := int64(t.order.Uint32(entry))
		if position >= int64(len(all)) || seen[position] {
			return errors.New("their index does not fit the call tree")
		}
		seen[position], t.calls = true, append(t.calls, all[position])
	}
	return nil
}

// findRows checks that the data has exactly the rows of the index.
func (t *table) findRows(archive io.ReaderAt, data member) error {
	head := make([]byte, min(int64(len(packedMagic)), data.size))
	if err := readAt(archive, head, data.offset); err != nil {
		return err
	}
	t.packed = string(head) == packedMagic
	if t.packed {
		return t.findPackedRows(archive, data)
	}
	start := int64(len(plainMagic))
	if !strings.HasPrefix(string(head), plainMagic) || data.size != start+t.rowSize*int64(len(t.calls)) {
		return errSize
	}
	for i := range t.calls {
		t.rows = append(t.rows, member{data.offset + start + int64(i)*t.rowSize, t.rowSize})
	}
	return nil
}

// findPackedRows reads the count of rows, and for each its plain offset, its packed offset and its packed size.
func (t *table) findPackedRows(archive io.ReaderAt, data member) error {
	const entrySize = 3 * 8
	list := make([]byte, 8+entrySize*len(t.calls))
	if err := readAt(data.in(archive), list, int64(len(packedMagic))); err != nil {
		return err
	}
	at := int64(len(packedMagic) + len(list))
	if t.order.Uint64(list) != uint64(len(t.calls)) {
		return errSize
	}
	calls := make([]int, 0, len(t.calls))
	for entry := range slices.Chunk(list[8:], entrySize) {
		plain, size := t.order.Uint64(entry), t.order.Uint64(entry[16:])
		if size == 0 { // a row that was never written
			continue
		}
		row := plain / uint64(t.rowSize)
		if size > uint64(data.size-at) || row >= uint64(len(t.calls)) || plain%uint64(t.rowSize) != 0 {
			return errSize
		}
		calls, t.rows = append(calls, t.calls[row]), append(t.rows, member{data.offset + at, int64(size)})
		at += int64(size)
	}
	t.calls = calls
	return nil
}

// read returns the stored values of some locations: for each of them, one for each of n calls.
func (t *table) read(archive io.ReaderAt, columns []int, n int) ([]float64, error) {
	values, row := make([]float64, len(columns)*n), make([]byte, t.rowSize)
	from, to := slices.Min(columns)*t.size, (slices.Max(columns)+1)*t.size
	var unpacker unpacker
	for i, stored := range t.rows {
		var err error
		if t.packed {
			err = unpacker.unpack(row, stored.in(archive))
		} else {
			err = readAt(archive, row[from:to], stored.offset+int64(from))
		}
		if err != nil {
			return nil, t.fault(err)
		}
		for k, column := range columns {
			values[k*n+t.calls[i]] = t.decode(t.order, row[column*t.size:])
		}
	}
	return values, nil
}

// unpacker keeps zlib's memory from row to row.
type unpacker struct{ plain io.Reader }

func (u *unpacker) unpack(row []byte, packed io.Reader) (err error) {
	if used, ok := u.plain.(zlib.Resetter); ok {
		err = used.Reset(packed, nil)
	} else {
		u.plain, err = zlib.NewReader(packed)
	}
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(u.plain, row); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(u.plain, 1)) // reaches the checksum
	if extra > 0 {
		return errSize
	}
	return err
}
