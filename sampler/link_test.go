package sampler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichCommandsLinkAProgram(t *testing.T) {
	for _, args := range []string{"a.c", "-static -o app a.o", "-v a.o", "-x c -", "-lapp", "@objects", "-MD a.c",
		"a.o -Xlinker -E", "-Wl,a.o"} {
		assert.True(t, linksProgram(strings.Fields(args)), args)
	}
	for _, args := range []string{"", "-v", "-dumpmachine", "-show", "--version", "-c a.c", "a.c -S", "-E a.c",
		"-MM a.c", "-shared a.o", "-r a.o"} {
		assert.False(t, linksProgram(strings.Fields(args)), args)
	}
}
