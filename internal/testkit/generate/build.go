package generate

import (
	"context"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/arch/x86/x86asm"
	"golang.org/x/sync/errgroup"
)

const functionsPerFile = 200

// build writes the sources in a folder, compiles them, and finds every function's sites.
func (p *program) build(ctx context.Context, folder string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "kernels.h"), []byte(inlined), 0o666); err != nil {
		return err
	}
	p.mpi.path, p.application.path = filepath.Join(folder, "libmpi.so"), filepath.Join(folder, "plasma")
	if err := p.buildModule(ctx, &p.mpi, "mpi", "-shared"); err != nil {
		return err
	}
	return p.buildModule(ctx, &p.application, "physics", "-L.", "-lmpi")
}

func (p *program) buildModule(ctx context.Context, m *module, stem string, linkFlags ...string) error {
	folder, sum := filepath.Dir(m.path), fnv.New128a()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var objects []string
	for functions := range slices.Chunk(m.functions, functionsPerFile) {
		name, text := fmt.Sprintf("%s%d", stem, len(objects)), []byte(p.source(functions))
		objects = append(objects, name+".o")
		_, _ = sum.Write(text) // a hash cannot fail
		group.Go(func() error {
			if err := os.WriteFile(filepath.Join(folder, name+".c"), text, 0o666); err != nil {
				return err
			}
			// Unoptimised, each call in the source is one instruction, and they keep their order.
			return cc(ctx, folder, "-O0", "-g", "-fPIC", "-fno-stack-protector", "-fcf-protection=none",
				"-c", name+".c")
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	m.buildID = sum.Sum(nil)
	output := []string{"-o", m.path, "-Wl,--build-id=0x" + hex.EncodeToString(m.buildID)}
	if err := cc(ctx, folder, slices.Concat(output, objects, linkFlags)...); err != nil {
		return err
	}
	if err := m.findSites(); err != nil {
		return fmt.Errorf("%s: %w", m.path, err)
	}
	return nil
}

func cc(ctx context.Context, folder string, arguments ...string) error {
	command := exec.CommandContext(ctx, "cc", arguments...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return nil
}

func (m *module) findSites() error {
	file, err := elf.Open(m.path)
	if err != nil {
		return err
	}
	defer file.Close()
	text := file.Section(".text")
	if file.Machine != elf.EM_X86_64 || text == nil {
		return fmt.Errorf("it has no code for x86-64, but is for %v", file.Machine)
	}
	code, err := text.Data()
	if err != nil {
		return err
	}
	symbols, err := file.Symbols()
	if err != nil {
		return err
	}
	named := map[string]elf.Symbol{}
	for _, s := range symbols {
		named[s.Name] = s
	}
	for _, f := range m.functions {
		s := named[f.name]
		if s.Value < text.Addr || s.Value+s.Size > text.Addr+text.Size {
			return fmt.Errorf("%s is not in .text", f.name)
		}
		if err := f.findSites(m, code[s.Value-text.Addr:][:s.Size], s.Value); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

func (f *function) findSites(m *module, code []byte, address uint64) error {
	for len(code) > 0 {
		instruction, err := x86asm.Decode(code, 64)
		if err != nil {
			return err
		}
		next := address + uint64(instruction.Len)
		if instruction.Op == x86asm.CALL {
			f.calls = append(f.calls, &site{module: m, address: next})
		} else {
			f.leaves = append(f.leaves, &site{module: m, address: address})
		}
		code, address = code[instruction.Len:], next
	}
	if len(f.calls) != len(f.callees) {
		return fmt.Errorf("the compiler made %d calls of the source's %d", len(f.calls), len(f.callees))
	}
	for i, call := range f.calls {
		call.callee = f.callees[i]
	}
	return nil
}
