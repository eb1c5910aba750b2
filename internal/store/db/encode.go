package db

import (
	"errors"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

var (
	errMalformed = errors.New("a section is malformed")
	errPlace     = errors.New("a block has an impossible place or size")
)

func readTree(data []byte) (*cct.Tree, error) {
	tree, err := codec.Tree(data)
	if errors.Is(err, codec.ErrMalformed) {
		return nil, errMalformed
	} else if err != nil {
		return nil, err
	}
	return tree, tree.Validate()
}
