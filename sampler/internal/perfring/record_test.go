package perfring

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func encode(kind Kind, flags uint64, fields ...uint64) []byte {
	data := order.AppendUint64(nil, uint64(kind)|flags<<32|uint64(8+8*len(fields))<<48)
	for _, field := range fields {
		data = order.AppendUint64(data, field)
	}
	return data
}

var sample = encode(Sample, 0, 8<<32|7, 99, 3, 1<<64-512, 0x10, 0x20, 2, 0xb, 0x5, 0x14, 16, 0xaa, 0xbb, 8)

func TestParse(t *testing.T) {
	for want, data := range map[*Record][]byte{
		{Kind: Sample, Time: 99, PID: 7, TID: 8, Chain: []uint64{0x10, 0x20}, BP: 0xb, SP: 5, R14: 0x14,
			Stack: []uint64{0xaa}}: sample,
		{Kind: Switch, Time: 99, PID: 7, TID: 8, Out: true, Preempted: true}: encode(Switch, 3<<13, 8<<32|7, 99),
		{Kind: Fork, Time: 99, PID: 9, TID: 9, Parent: 7}: encode(Fork, 0, 7<<32|9, 8<<32|9,
			99, 8<<32|7, 99),
		{Kind: Lost, Time: 99, PID: 7, TID: 8, Count: 5}: encode(Lost, 0, 1, 5, 8<<32|7, 99),
	} {
		got, ok := parse(data)
		assert.True(t, ok)
		assert.Equal(t, *want, got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(encode(Map, 0, 1, 2, 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, _ := parse(data)
		assert.LessOrEqual(t, 8*(len(r.Chain)+len(r.Stack))+len(r.Path), len(data))
	})
}
