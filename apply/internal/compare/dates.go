package compare

import (
	"bytes"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

const (
	zeroDate   = "0000-00-00"
	fullMoment = time.DateTime + ".999999"
)

// dates reads the target's values back as MySQL prints them in UTC. That is the reverse of the
// stream's conversion, so that a fault in one does not cancel out.
type dates struct {
	from events.Type
	kind sqltype.Kind
	// zone is set if the values gain or lose a time zone other than UTC.
	zone *time.Location
	// zeroIsInfinite, nullsZero and nullsInvalid say what the target has for a date that the calendar lacks.
	zeroIsInfinite, nullsZero, nullsInvalid bool
	// minusInfinity is the text that finds -infinity, or what stands for it.
	minusInfinity string
}

func newDates(from events.Type, kind sqltype.Kind, inKey bool, m *mapping.Mapper) *dates {
	d := &dates{from: from, kind: kind, minusInfinity: "-infinity"}
	if kind != sqltype.Date && !m.Dialect.HasInfiniteTimestamps() {
		d.minusInfinity = "4714-11-24 00:00:00 BC"
	}
	if z := m.Zone(); z != time.UTC && (from == events.Timestamp) != (kind == sqltype.TimestampTZ) {
		d.zone = z
	}
	if isDate(from) && !kind.IsAnyText() {
		d.zeroIsInfinite = inKey
		d.nullsZero = !inKey && m.Rules.ZeroDates != "stop"
		d.nullsInvalid = !inKey && m.Rules.InvalidDates == "null"
	}
	return d
}

func isZero(text []byte) bool { return len(bytes.Trim(text, "0-:. ")) == 0 }

// parseMoment counts microseconds since 1970, as if the text were in UTC.
func parseMoment(text string) (int64, bool) {
	layout := time.DateTime
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	at, err := time.Parse(layout, text)
	return at.UnixMicro(), err == nil
}

// nulledBy names the setting under which the target has NULL for MySQL's text, if any.
func (d *dates) nulledBy(text []byte) mapping.Conversion {
	switch {
	case d.nullsZero && isZero(text):
		return mapping.ZeroDate
	case !d.nullsInvalid || isZero(text):
		return ""
	}
	micros, exists := parseMoment(string(text))
	if exists && d.zone != nil && d.from == events.DateTime {
		_, exists = zone.Instant(d.zone, micros)
	}
	if !exists {
		return mapping.InvalidDate
	}
	return ""
}

func (d *dates) targetForm(dst, text []byte) []byte {
	if d.zeroIsInfinite && mapping.IsMinusInfinity(text) {
		return append(dst, zeroDate...)
	}
	start := len(dst)
	dst = moment(dst, text)
	if d.zone == nil {
		return dst
	}
	micros, exists := parseMoment(string(dst[start:]))
	switch {
	case !exists:
		return dst
	case d.from == events.Timestamp:
		micros, exists = zone.Instant(d.zone, micros)
		if !exists {
			return append(dst, " (skipped)"...)
		}
	default:
		instant := micros
		micros = zone.Clock(d.zone, instant)
		// A day whose midnight is skipped starts later.
		midnight := time.UnixMicro(micros).Truncate(24 * time.Hour).UnixMicro()
		if first, _ := zone.Instant(d.zone, midnight); d.from == events.Date && first == instant {
			micros = midnight
		}
	}
	return moment(dst[:start], time.UnixMicro(micros).UTC().AppendFormat(nil, fullMoment))
}

// targetText returns the text that finds in the target what MySQL prints as text.
func (d *dates) targetText(text string) string {
	if d.zeroIsInfinite && isZero([]byte(text)) {
		return d.minusInfinity
	}
	if micros, exists := parseMoment(text); exists && d.zone != nil {
		if d.from == events.Timestamp {
			micros = zone.Clock(d.zone, micros)
		} else {
			micros, _ = zone.Instant(d.zone, micros)
		}
		_, fraction, _ := strings.Cut(text, ".") // a text column has its needless zeros
		text = strings.TrimSuffix(time.UnixMicro(micros).UTC().Format(time.DateTime)+"."+fraction, ".")
	}
	if rest, isFirst := strings.CutPrefix(text, "0000"); isFirst && !d.kind.IsAnyText() {
		return "0001" + rest + " BC"
	}
	return text
}
