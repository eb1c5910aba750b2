package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/structure"
)

// percent is a flag that holds a fraction, written as "0.5%" or "0.5".
type percent float64

func (p *percent) Type() string   { return "P%" }
func (p *percent) String() string { return strconv.FormatFloat(float64(*p)*100, 'g', 6, 64) + "%" }

func (p *percent) Set(text string) error {
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if err != nil || !(value >= 0 && value <= 100) {
		return fmt.Errorf("write a percentage from 0 to 100, as in 2.5%%")
	}
	*p = percent(value / 100)
	return nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

// choiceVar adds such a flag, whose default is the first word.
func choiceVar(cmd *cobra.Command, value *string, name, purpose string, words ...string) {
	*value = words[0]
	cmd.Flags().Var(&choice{value, words}, name, purpose+": "+strings.Join(words, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, completeWords(words...))
}

// addChoice is choiceVar with a variable of its own.
func addChoice(cmd *cobra.Command, name, purpose string, words ...string) *string {
	value := new(string)
	choiceVar(cmd, value, name, purpose, words...)
	return value
}

func (c *choice) Type() string   { return "word" }
func (c *choice) String() string { return *c.value }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

// count is a flag that holds a number of rows, where 0 means all.
type count int

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return errors.New("it cannot be negative or a fraction; give a positive number, or 0 for all")
	}
	*c = count(n)
	return nil
}

// duration is a flag that holds a time, written as "1m30s" or as a number of seconds.
type duration time.Duration

func (d *duration) Type() string { return "time" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text + "s")
	}
	if err != nil || value < 0 {
		return errors.New("write a time such as 2.5, 500ms, 30s or 5m")
	}
	*d = duration(value)
	return nil
}

// folders is a flag that collects folders that exist.
type folders []string

func (f *folders) Type() string   { return "folder" }
func (f *folders) String() string { return strings.Join(*f, ", ") }

func (f *folders) Set(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return errors.New("there is no such folder")
	}
	*f = append(*f, path)
	return nil
}

// pathMap is a flag that collects OLD=NEW pairs.
type pathMap []structure.PathMapping

func (m *pathMap) Type() string   { return "OLD=NEW" }
func (m *pathMap) String() string { return "" }

func (m *pathMap) Set(pair string) error {
	from, to, _ := strings.Cut(pair, "=")
	if from == "" || to == "" {
		return errors.New("write two paths, as in /scratch/build=/home/me/build")
	}
	if _, err := os.Stat(to); err != nil {
		return fmt.Errorf("there is no %s; the path after = is where the files are now", to)
	}
	to, err := filepath.Abs(to)
	*m = append(*m, structure.PathMapping{Old: filepath.Clean(from), New: to})
	return err
}
