package emit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/replicant-cdc/replicant/internal/statedir"
)

// streamTarget cannot take anything back. So none of its errors is transient:
// another try would go on from the middle of a line.
type streamTarget struct {
	w io.Writer
	// redirected is w if that is a regular file, whose lines must outlast a power cut as the checkpoint does.
	redirected *os.File
	unsynced   bool
}

func (*streamTarget) destination() string { return "stdout" }

func (s *streamTarget) open(statedir.Output, statedir.Dir) error {
	if file, isFile := s.w.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			s.redirected = file
		}
	}
	return nil
}

func (s *streamTarget) Write(lines []byte) (int, error) {
	s.unsynced = true
	n, err := s.w.Write(lines)
	switch {
	case errors.Is(err, syscall.EPIPE), errors.Is(err, io.ErrClosedPipe):
		err = fmt.Errorf("the program reading the output has closed it (%w); the next run resumes from the last checkpoint", err)
	case err != nil:
		err = fmt.Errorf("write the output: %w", err)
	}
	return n, err
}

func (s *streamTarget) sync() (statedir.Output, error) {
	if s.redirected != nil && s.unsynced {
		if err := s.redirected.Sync(); err != nil {
			return statedir.Output{}, fmt.Errorf("write the output: %w", err)
		}
		s.unsynced = false
	}
	return statedir.Output{Destination: s.destination()}, nil
}

func (*streamTarget) close() error { return nil }
