package emit

import (
	"io"

	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

const (
	// flushSize makes system calls rare while the buffer still fits the processor's cache.
	flushSize = 256 << 10
	// maxIdleBuffer keeps one huge row from holding its memory for good.
	maxIdleBuffer = 4 << 20
)

// lineBuffer is a format.Output for formats whose keys and values are JSON. It writes only whole lines.
type lineBuffer struct {
	w          io.Writer
	lines      []byte
	valueStart int
}

func newLineBuffer(w io.Writer) *lineBuffer {
	return &lineBuffer{w: w, lines: make([]byte, 0, 2*flushSize)}
}

func (b *lineBuffer) Begin(r *format.Record) []byte {
	dst := append(append(append(b.lines, `{"topic":"`...), r.Topic...), `","key":`...)
	if len(r.Key) == 0 {
		dst = append(dst, "null"...)
	}
	dst = append(append(dst, r.Key...), `,"value":`...)
	b.valueStart = len(dst)
	return dst
}

func (b *lineBuffer) End(r *format.Record, dst []byte) error {
	if len(dst) == b.valueStart {
		dst = append(dst, "null"...)
	}
	if len(r.Headers) > 0 {
		separator := `,"headers":{`
		for _, h := range r.Headers {
			dst = append(append(jsontext.AppendString(append(dst, separator...), h.Name), ':'), h.Value...)
			separator = ","
		}
		dst = append(dst, '}')
	}
	dst = append(dst, '}', '\n')
	if b.lines = dst; len(dst) < flushSize {
		return nil
	}
	return b.flush()
}

func (b *lineBuffer) flush() error {
	if len(b.lines) == 0 {
		return nil
	}
	_, err := b.w.Write(b.lines)
	if b.lines = b.lines[:0]; cap(b.lines) > maxIdleBuffer {
		*b = *newLineBuffer(b.w)
	}
	return err
}
