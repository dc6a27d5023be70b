package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/replicant-cdc/replicant/integration/soak/checker"
)

// fileSink follows a file up to the length that its checkpoint covers.
type fileSink struct {
	changeLog
	path, state string
	// length and sum describe what has been read, which must never change again.
	length int64
	sum    uint32
}

// head reads the checkpoint's head by the documented format.
func (f *fileSink) head() (map[string]json.RawMessage, error) {
	text, err := os.ReadFile(filepath.Join(f.state, "head"))
	if err != nil {
		return nil, err
	}
	var sealed struct{ Body map[string]json.RawMessage }
	err = json.Unmarshal(text, &sealed)
	return sealed.Body, err
}

func (f *fileSink) read(context.Context) error {
	head, err := f.head()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var output struct{ Length int64 }
	if err := errors.Join(err, json.Unmarshal(head["output"], &output)); err != nil || output.Length == f.length {
		return err
	}
	if output.Length < f.length {
		return fmt.Errorf("%w: the checkpoint went back from byte %d to %d", checker.ErrLost, f.length, output.Length)
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := make([]byte, output.Length-f.length)
	if _, err := file.ReadAt(lines, f.length); err != nil {
		return fmt.Errorf("%w: the checkpoint covers %d bytes: %w", checker.ErrLost, output.Length, err)
	}
	f.length, f.sum = output.Length, crc32.Update(f.sum, crc32.IEEETable, lines)
	for line := range bytes.Lines(lines) {
		var record struct{ Value json.RawMessage }
		if err := json.Unmarshal(line, &record); err != nil {
			return fmt.Errorf("%w: %.200q", checker.ErrGarbled, line)
		}
		if err := f.Add(record.Value); err != nil {
			return err
		}
	}
	return f.CheckWhole()
}

func (f *fileSink) conclude(ctx context.Context, truth truth, copies int) error {
	if err := f.read(ctx); err != nil {
		return err
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if sum.Sum32() != f.sum {
		return fmt.Errorf("%w: the file is not what was read while it grew", checker.ErrGarbled)
	}
	return f.check(truth, copies)
}

func (f *fileSink) keepCheckpoint(context.Context) (func() error, error) {
	kept := f.state + ".kept"
	return func() error {
		later, err := f.head()
		if err := errors.Join(err, os.RemoveAll(f.state), os.Rename(kept, f.state)); err != nil {
			return err
		}
		head, err := f.head()
		if err != nil {
			return err
		}
		head["output"] = later["output"]
		body, err := json.Marshal(head)
		sealed := fmt.Appendf(nil, `{"version":1,"crc32c":%d,"body":%s}`, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)), body)
		return errors.Join(err, os.WriteFile(filepath.Join(f.state, "head"), sealed, 0o600))
	}, os.CopyFS(kept, os.DirFS(f.state))
}
