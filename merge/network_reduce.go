package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// senders is how many ranks send their values at once. It hides the time that a
// sleeping rank takes to wake.
const senders = 8

// Reduce makes rank 0's shard the whole, and leaves the others as they are. Every
// rank must call it, within [Together].
//
// Only the trees climb the binomial tree. The values, which are far larger, go
// straight to rank 0, which lays them end to end in the order of the ranks. That
// is where the trees expect them, since absorbing appends values too.
func Reduce(ctx context.Context, net Network, own *Shard) error {
	own.Name = rankName(net.Rank())
	if net.Rank() == 0 {
		return collect(ctx, net, own)
	}
	if err := passTreeUp(ctx, net, own); err != nil {
		return err
	}
	if _, err := net.Receive(ctx, 0, tagTurn, nil); err != nil {
		return err
	}
	return sendStream(ctx, net, 0, tagValues, own.partial.WriteValues)
}

func rankName(rank int) string { return fmt.Sprintf("MPI rank %d", rank) }

func passTreeUp(ctx context.Context, net Network, own *Shard) error {
	sizes, label, head := []int64{own.partial.ValuesSize()}, own.encode(), own.partial.Head()
	if len(children(net)) > 0 {
		// A copy absorbs the others, so that own still knows which values are here.
		tree, err := openTree(own.Name, label, head, bytes.NewReader(nil))
		if err != nil {
			return err
		}
		defer tree.Close()
		below, err := absorbChildren(ctx, net, tree, bytes.NewReader(nil))
		if err != nil {
			return err
		}
		sizes, label, head = append(sizes, below...), tree.encode(), tree.partial.Head()
	}
	var list []byte
	for _, size := range sizes {
		list = codec.Append(list, size)
	}
	return sendStream(ctx, net, parent(net.Rank()), tagTree, func(w io.Writer) error {
		_, err := w.Write(codec.Append(nil, list, label, head))
		return err
	})
}

func openTree(name string, label, head []byte, values io.ReaderAt) (_ *Shard, err error) {
	s, ok := &Shard{Name: name}, false
	s.Label, ok = decodeLabel(label)
	if !ok {
		return nil, fmt.Errorf("the message from %s cannot be read; start the same hpcimb on all hosts", name)
	}
	s.partial, err = openPartial(name, head, values)
	return s, err
}

// absorbChildren returns the size of the values of each rank below this one.
// They will be read from values, end to end.
func absorbChildren(ctx context.Context, net Network, into *Shard, values io.ReaderAt) (sizes []int64, _ error) {
	var end int64
	for _, child := range children(net) {
		var message bytes.Buffer
		if err := receiveStream(ctx, net, child, tagTree, &message); err != nil {
			return nil, err
		}
		f, start := codec.NewFields(message.Bytes()), end
		for list := codec.NewFields(f.Bytes()); list.More(); {
			size := int64(list.Number())
			sizes, end = append(sizes, size), end+size
		}
		tree, err := openTree(rankName(child), f.Bytes(), f.Bytes(), io.NewSectionReader(values, start, end-start))
		if err == nil {
			err = into.absorb(tree)
		}
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func collect(ctx context.Context, net Network, whole *Shard) error {
	if net.Size() == 1 {
		return nil
	}
	file, err := os.CreateTemp("", ".hpcimb-scratch-")
	if err != nil {
		return scratchError(err)
	}
	_ = os.Remove(file.Name()) // so that a killed merge leaves nothing
	whole.held = append(whole.held, file)
	sizes, err := absorbChildren(ctx, net, whole, file)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(senders)
	var end int64
	for i, size := range sizes {
		place := io.NewOffsetWriter(file, end)
		end += size
		group.Go(func() error {
			if err := net.Send(ctx, i+1, tagTurn, nil); err != nil {
				return err
			}
			return receiveStream(ctx, net, i+1, tagValues, place)
		})
	}
	err = group.Wait()
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return scratchError(err)
	}
	return err
}

func scratchError(err error) error {
	return fmt.Errorf("cannot write a scratch file: %w; free some space there, or set TMPDIR", err)
}
