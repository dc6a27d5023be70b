package connect

import (
	"encoding/json"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
)

// Header returns a header as Connect's default header converter writes it. A
// struct looks like JSON, but its dates have no quotes and its strings few escapes.
func (a *Arena) Header(name string, s *Schema, d Datum) format.Header {
	h := format.Header{Name: name, Form: format.Text}
	if d.IsNull() {
		return h
	}
	h.Value = a.Keep(appendHeader(a.Bytes, s, d, false)).Bytes()
	if s.Type == Struct && json.Valid(h.Value) {
		h.Form = format.JSON
	}
	return h
}

func appendHeader(dst []byte, s *Schema, d Datum, embedded bool) []byte {
	start := len(dst)
	at, isInstant := instant(s, d.Value)
	switch {
	case d.IsNull():
		return append(dst, "null"...)
	case s.Type == Struct:
		for i, f := range s.Fields {
			dst = append(appendQuoted(append(dst, ','), []byte(f.Name)), ':')
			dst = appendHeader(dst, f.Schema, d.Members[i], true)
		}
		return enclose(dst, start, "{}")
	case s.Type == Array:
		for _, item := range d.Members {
			dst = appendHeader(append(dst, ','), s.Items, item, true)
		}
		return enclose(dst, start, "[]")
	case isInstant:
		return at.AppendFormat(dst, headerLayout(at))
	case embedded && s.Type == String:
		return appendQuoted(dst, d.Value.Bytes())
	case embedded && s.Type == Bytes && s.Name != DecimalName:
		return append(appendPlain(append(dst, '"'), s, d.Value), '"')
	default:
		return appendPlain(dst, s, d.Value)
	}
}

// headerLayout goes by the value, as Connect does, and not by its schema.
func headerLayout(at time.Time) string {
	switch ms := at.UnixMilli(); {
	case ms >= 0 && ms < millisPerDay:
		return "15:04:05.000Z"
	case ms%millisPerDay == 0:
		return time.DateOnly
	default:
		return "2006-01-02T15:04:05.000Z"
	}
}

const millisPerDay = 86_400_000

// instant returns a value that Connect holds as a java.util.Date.
func instant(s *Schema, v events.Value) (time.Time, bool) {
	switch s.Name {
	case DateName:
		return time.UnixMilli(v.Int() * millisPerDay).UTC(), true
	case TimeName, TimestampName:
		return time.UnixMilli(v.Int()).UTC(), true
	default:
		return time.Time{}, false
	}
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, b := range text {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}
