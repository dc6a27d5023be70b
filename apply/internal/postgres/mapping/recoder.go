package mapping

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/civil"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
)

// Recoder applies a conversion of target.convert to the values of one column. It turns each into a value of
// another MySQL type, As, which then goes to the target like any value of that type.
type Recoder struct {
	Rule conversion.Rule
	From *events.Column
	As   events.Column
}

// Sense is what a Recoder makes of a value.
type Sense uint8

// The senses. Only a formatted time can be blank or infinite.
const (
	Ordinary Sense = iota
	Blank
	Infinity
	MinusInfinity
	Unreadable
)

// The spellings of the two infinities, in MySQL's text and in the target.
const (
	infinityText      = "infinity"
	minusInfinityText = "-infinity"
)

// NewRecoder returns nil if text is not a conversion, or is one that does not take the column's type.
func NewRecoder(text string, from *events.Column) *Recoder {
	rule, err := conversion.Parse(text)
	if err != nil || !takes(rule.Kind, from.Type) {
		return nil
	}
	r := &Recoder{Rule: rule, From: from, As: events.Column{ID: from.ID, Name: from.Name, Nullable: from.Nullable, Comment: from.Comment}}
	switch as := &r.As; rule.Kind {
	case conversion.DecodedBytes, conversion.HexBytes:
		as.Type, as.Length, as.Charset, as.Collation = events.VarChar, from.Length, "utf8mb4", "utf8mb4_0900_bin"
		if from.Type == events.Blob {
			as.Type = events.Text
		}
		if rule.Kind == conversion.HexBytes && from.Length > 0 {
			as.Length = len(rule.Prefix) + 2*from.Length
		}
	case conversion.Duration:
		as.Type, as.Scale = events.Time, r.decimals()
	case conversion.UnixTime:
		as.Type, as.Scale = events.Timestamp, r.decimals()
	case conversion.ShortestFloat:
		as.Type, as.Unsigned = events.Double, from.Unsigned
	case conversion.UTCText:
		as.Type, as.Scale = events.Timestamp, rule.Format.Decimals()
	case conversion.LocalText:
		as.Type, as.Scale = events.DateTime, rule.Format.Decimals()
		if !rule.Format.HasClock() {
			as.Type = events.Date
		}
	}
	if v, known := from.Fill(); known && !v.IsNull() && from.Default.Kind == events.LiteralDefault {
		if read, sense := r.Read(v); sense == Ordinary {
			r.As.Default = events.Default{Kind: events.LiteralDefault, Text: string(r.As.AppendText(nil, read))}
		}
	}
	return r
}

func isBytes(t events.Type) bool {
	return t == events.Binary || t == events.VarBinary || t == events.Blob
}

func takes(kind conversion.Kind, t events.Type) bool {
	switch kind {
	case conversion.DecodedBytes, conversion.HexBytes:
		return isBytes(t)
	case conversion.Duration, conversion.UnixTime:
		return t.IsInteger() || t == events.Decimal
	case conversion.ShortestFloat:
		return t == events.Float
	}
	return isBytes(t) || t.IsText() || t.IsInteger()
}

// decimals returns how many decimals of a second a count can have.
func (r *Recoder) decimals() int {
	const most = 6
	if r.From.Type == events.Decimal && r.From.Length == 0 { // a received one, whose scale is not known
		return most
	}
	return min(most, most-int(math.Round(math.Log10(float64(r.Rule.Unit))))+r.From.Scale)
}

// Reads reports whether the conversion can read a value.
func (r *Recoder) Reads(v events.Value) bool {
	if v.IsNull() || v.IsAbsent() {
		return true
	}
	_, sense := r.Read(v)
	return sense != Unreadable
}

// Read takes a value that is not NULL. If that is Ordinary, it returns it as a value of As.
func (r *Recoder) Read(v events.Value) (events.Value, Sense) {
	switch r.Rule.Kind {
	case conversion.DecodedBytes:
		text := r.unpadded(v.Bytes())
		return events.BytesValue(text), ordinaryIf(utf8.Valid(text))
	case conversion.HexBytes:
		return events.BytesValue(hex.AppendEncode([]byte(r.Rule.Prefix), v.Bytes())), Ordinary
	case conversion.Duration:
		micros, exact := r.micros(v)
		return events.IntValue(micros), ordinaryIf(exact)
	case conversion.UnixTime:
		micros, exact := r.micros(v)
		at := time.UnixMicro(micros).UTC()
		return civilValue(at), ordinaryIf(exact && at.Year() >= 1 && at.Year() <= 9999)
	case conversion.ShortestFloat:
		return resized(v, 32, 64), Ordinary
	}
	return r.readFormatted(v)
}

// resized returns the float of another size that has the same shortest decimal, or is nearest to it.
func resized(v events.Value, fromBits, toBits int) events.Value {
	f, _ := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, fromBits), toBits) // out of range, it is infinite
	return events.FloatValue(f)
}

func ordinaryIf(ok bool) Sense {
	if ok {
		return Ordinary
	}
	return Unreadable
}

func civilValue(at time.Time) events.Value {
	year, month, day := at.Date()
	hour, minute, second := at.Clock()
	return events.CivilValue(events.Civil{
		Year: year, Month: int(month), Day: day, Hour: hour, Minute: minute, Second: second, Microsecond: at.Nanosecond() / 1e3,
	})
}

// unpadded drops the NULs with which MySQL fills a BINARY. Received bytes, which have no length, may be one.
func (r *Recoder) unpadded(data []byte) []byte {
	if r.From.Type == events.Binary || r.From.Length == 0 {
		return bytes.TrimRight(data, "\x00")
	}
	return data
}

// micros reports false for a count that is finer than a microsecond, or too large for 64 bits.
func (r *Recoder) micros(v events.Value) (micros int64, exact bool) {
	unit := r.Rule.Unit
	if r.From.Type != events.Decimal {
		n := v.Int()
		return n * unit, (n >= 0 || !r.From.Unsigned) && n <= math.MaxInt64/unit && n >= -math.MaxInt64/unit
	}
	count, isNumber := new(big.Rat).SetString(string(v.Bytes()))
	if !isNumber {
		return 0, false
	}
	count.Mul(count, big.NewRat(unit, 1))
	return count.Num().Int64(), count.IsInt() && count.Num().BitLen() < 64
}

func (r *Recoder) readFormatted(v events.Value) (events.Value, Sense) {
	text := bytes.TrimRight(v.Bytes(), "\x00")
	if r.From.Type.IsInteger() { // a number has lost its leading zeros
		text = fmt.Appendf(nil, "%0*d", r.Rule.Format.Width(), v.Int())
	}
	switch at, ok := r.Rule.Format.Read(text); {
	case ok && at != 0:
		return events.UintValue(uint64(at)), Ordinary
	case ok, len(text) == 0:
		return events.Value{}, Blank
	case string(text) == infinityText:
		return events.Value{}, Infinity
	case string(text) == minusInfinityText:
		return events.Value{}, MinusInfinity
	}
	return events.Value{}, Unreadable
}

// Restore is the reverse of Read. It reports false if MySQL's column has no value that reads so.
// Where several do, it returns the fullest spelling.
func (r *Recoder) Restore(read events.Value, sense Sense) (v events.Value, ok bool) {
	var text []byte
	switch kind := r.Rule.Kind; {
	case sense == Infinity:
		text = []byte(infinityText)
	case sense == MinusInfinity:
		text = []byte(minusInfinityText)
	case sense != Ordinary:
		return v, false
	case kind == conversion.ShortestFloat:
		v = resized(read, 64, 32)
		return v, resized(v, 32, 64).Equal(read)
	case kind == conversion.DecodedBytes:
		text = bytes.Clone(read.Bytes())
	case kind == conversion.HexBytes:
		text, _ = hex.AppendDecode(nil, bytes.TrimPrefix(read.Bytes(), []byte(r.Rule.Prefix))) // the reading below checks it
	case kind == conversion.Duration:
		text = r.count(read.Int())
	case kind == conversion.UnixTime:
		text = r.count(civil.Packed(read.Uint()).UnixMicro())
	default:
		text = r.Rule.Format.Append(nil, civil.Packed(read.Uint()))
	}
	if r.From.Type == events.Binary {
		text = append(text, make([]byte, max(r.From.Length-len(text), 0))...)
	}
	v = events.BytesValue(text)
	if r.From.Type.IsInteger() {
		parsed, err := r.From.Parse(string(text))
		if err != nil {
			return v, false
		}
		v = parsed
	}
	again, senseAgain := r.Read(v)
	return v, senseAgain == sense && (sense != Ordinary || again.Equal(read))
}

func (r *Recoder) count(micros int64) []byte {
	return []byte(big.NewRat(micros, r.Rule.Unit).FloatString(r.From.Scale))
}

// ParseText reads a value as the target's type for As prints it, once that has the spelling of As.AppendText.
func (r *Recoder) ParseText(text []byte) (events.Value, bool) {
	const latestTimestamp = "294276-12-31" // which some releases have in place of infinity
	switch isTime := isDate(r.As.Type); {
	case isTime && (string(text) == infinityText || bytes.HasPrefix(text, []byte(latestTimestamp))):
		return r.Restore(events.Value{}, Infinity)
	case isTime && IsMinusInfinity(text):
		return r.Restore(events.Value{}, MinusInfinity)
	}
	read, err := r.As.Parse(string(text))
	if err != nil {
		return read, false
	}
	return r.Restore(read, Ordinary)
}

// isSoleSpelling reports whether no other value of the column that passes this test reads as v does.
func (r *Recoder) isSoleSpelling(v, read events.Value, sense Sense) bool {
	if kind := r.Rule.Kind; kind != conversion.UTCText && kind != conversion.LocalText {
		return true
	}
	restored, ok := r.Restore(read, sense)
	return ok && (restored.Equal(v) || r.From.Length == 0 && bytes.Equal(restored.Bytes(), r.unpadded(v.Bytes())))
}
