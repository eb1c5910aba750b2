package lazy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachKeyIsComputedOnce(t *testing.T) {
	var m Map[string, int]
	calls := 0
	count := func() int { calls++; return calls }
	assert.Equal(t, []int{1, 2, 1}, []int{m.Get("a", count), m.Get("b", count), m.Get("a", count)})
}

func TestAPanicComesAgain(t *testing.T) {
	var v Value[int]
	assert.PanicsWithValue(t, "damaged", func() { v.Get(func() int { panic("damaged") }) })
	assert.PanicsWithValue(t, "damaged", func() { v.Get(func() int { return 1 }) })
}
