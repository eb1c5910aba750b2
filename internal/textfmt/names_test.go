package textfmt

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShortNameGivesUpWhatTellsLeast(t *testing.T) {
	for name, want := range map[string]string{
		"sim::Grid<double>::relax":                                   "sim::Grid<double>::relax",
		"sim::Grid<std::vector<std::vector<int> > >::relax":          "sim::Grid<...>::relax",
		"main > read_the_input > step > solve > kernel":              "... > step > solve > kernel",
		"parallel region in sim::Grid<double>::relax at a.cpp:7":     "region in sim::Grid<...>::relax",
		"work in LAMMPS_NS::detail::PairLJCut::compute":              "work in ...PairLJCut::compute",
		"a_name_without_any_parts_that_is_far_too_long_for_the_room": "a_name_without_...g_for_the_room",
	} {
		assert.Equal(t, want, ShortName(name, 32))
	}
}
