package compare

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/charset"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// column is a column on both sides: how each is selected, and how its text is brought to a common form.
type column struct {
	source                 *events.Column
	target                 catalog.Column
	sourceSQL, targetSQL   string
	sourceForm, targetForm form
	// unmasked is set if source describes the values that a mask makes. It is MySQL's own column, which is at position there.
	unmasked *column
	position int
	// digestLength is how many digits a hash gives.
	digestLength int
	// descending is the direction of a key column in MySQL's index.
	descending bool

	// charset is set if the text is read as it is stored, because the server would give ? for some of its characters.
	charset *charset.Charset
	// hexKey means that the target keeps a binary key as hex.
	hexKey bool
	// dates is set if the target has the values of a DATE, DATETIME or TIMESTAMP, or text, in a type for dates or in another zone.
	dates *dates
	// largest is the size beyond which a value becomes NULL, or 0.
	largest int
	// nul spells a NUL in this column, and withoutNUL converts it. Both are nil if no setting does.
	nul        []byte
	withoutNUL *strings.Replacer
	// recoded is set if target.convert names the column.
	recoded *recoded
}

func isDate(t events.Type) bool {
	return t == events.Date || t == events.DateTime || t == events.Timestamp
}

func isExactNumber(t events.Type) bool {
	return t.IsInteger() || t == events.Decimal || t == events.Year || t == events.Bit
}

func isFloat(t events.Type) bool { return t == events.Float || t == events.Double }

func isLabelled(t events.Type) bool { return t == events.Enum || t == events.Set }

// selectColumn returns a column that has only MySQL's side.
func selectColumn(from *events.Column) *column {
	c := &column{source: from, sourceSQL: mysqlconn.Quote(from.Name)}
	switch t := from.Type; {
	case isFloat(t):
		c.sourceSQL += " * 1e0" // a FLOAT prints only six digits, and (M,D) only D decimals
	case t == events.Bit:
		c.sourceSQL += " + 0"
	case t == events.JSON:
		c.charset, _ = charset.Lookup("utf8mb4")
	default:
		if set, known := charset.Lookup(from.Charset); known && set.MayDepart() {
			c.charset, c.sourceSQL = set, "CAST("+c.sourceSQL+" AS BINARY)"
		}
	}
	return c
}

func newColumn(table *events.Table, i int, to catalog.Column, m *mapping.Mapper) *column {
	inKey := slices.Contains(table.Key, i)
	if r := m.Recoder(table, i); r != nil {
		return recode(r, pairColumn(&r.As, to, inKey, false, m), inKey, &m.Rules)
	}
	return pairColumn(&table.Columns[i], to, inKey, m.IsHexKey(table, i, to), m)
}

func pairColumn(from *events.Column, to catalog.Column, inKey, hexKey bool, m *mapping.Mapper) *column {
	c := selectColumn(from)
	c.target, c.targetSQL, c.hexKey = to, postgres.Quote(to.Name), hexKey
	t, kind := from.Type, to.Type.Kind
	if isDate(t) || t.IsText() && kind.HasDate() {
		c.dates = newDates(t, kind, inKey, m)
	}
	if t.IsBinary() {
		c.chooseBinaryForms(inKey)
	} else {
		c.chooseForms()
	}
	if kind == sqltype.Money {
		c.targetSQL += "::numeric"
	}
	if m.Rules.Oversized == "null" {
		c.largest = m.Dialect.MaxValue
	}
	if replacement, set := map[string]string{"strip": "", "replace": "\uFFFD"}[m.Rules.NUL]; set {
		if t == events.JSON && kind == sqltype.JSONB {
			c.nul, c.withoutNUL = []byte(`\u0000`), strings.NewReplacer(`\\`, `\\`, `\u0000`, replacement)
		} else if (t.IsText() || isLabelled(t)) && kind != sqltype.Bytea || t.IsBinary() && kind.IsAnyText() && !c.hexKey {
			c.nul, c.withoutNUL = []byte{0}, strings.NewReplacer("\x00", replacement)
		}
	}
	return c
}

// chooseBinaryForms compares bytes in hex. Those of a text column are its characters, and so do not equal their own hex.
func (c *column) chooseBinaryForms(inKey bool) {
	c.sourceForm, c.targetForm = hex.AppendEncode, hex.AppendEncode
	switch kind := c.target.Type.Kind; {
	case kind == sqltype.Bytea, c.hexKey:
		c.targetForm = hexDigits
	case kind == sqltype.UUID:
		c.sourceForm, c.targetForm = binaryUUID, uuidDigits
	case c.source.Type == events.Vector && (kind == sqltype.Vector || c.target.Type.IsArrayOf(sqltype.Float4)):
		c.targetForm = floatList
	case kind.IsSpatial():
		c.targetForm = unhexed(extendedWKB)
	case kind == sqltype.BPChar:
		c.targetForm = func(dst, text []byte) []byte { return hex.AppendEncode(dst, unpadded(nil, text)) }
	case !inKey && !kind.IsAnyText():
		c.sourceForm, c.targetForm = textForms(kind)
	}
}

func (c *column) chooseForms() {
	t, kind := c.source.Type, c.target.Type.Kind
	c.sourceForm = commonForm(t, kind)
	c.targetForm = c.sourceForm
	if t.IsText() || isLabelled(t) {
		c.sourceForm, c.targetForm = textForms(kind)
	}
	switch {
	case kind == sqltype.Bytea:
		c.targetForm = unhexed(c.sourceForm)
	case c.dates != nil:
		c.targetForm = c.dates.targetForm
	case t == events.Double && kind == sqltype.Float4:
		c.sourceForm = narrowed
	case t == events.Bit && kind.IsBits():
		c.targetForm = bitString
	case t == events.Time && kind == sqltype.Int8:
		c.targetForm = span(time.Microsecond)
	case t == events.Time && kind == sqltype.Interval:
		c.targetSQL, c.targetForm = "extract(epoch FROM "+c.targetSQL+")", span(time.Second)
	}
}

// commonForm is for values that are neither text nor bytes.
func commonForm(t events.Type, kind sqltype.Kind) form {
	switch {
	case kind == sqltype.Bool:
		return truth
	case t == events.Float:
		return float(32)
	case t == events.Double:
		return float(64)
	case t == events.Time:
		return padded(kind, clock)
	case isDate(t):
		return moment
	case t == events.JSON:
		return document
	case isExactNumber(t):
		return padded(kind, number)
	case kind == sqltype.UUID:
		return uuid
	}
	return padded(kind, verbatim)
}

// textForms go by the type that the target has read the text into. What that type forgets, such as a leading zero, differs.
func textForms(kind sqltype.Kind) (source, target form) {
	switch {
	case kind == sqltype.Bool:
		return truth, truth
	case kind.HasDate():
		return moment, moment
	case kind == sqltype.JSONB:
		return document, document
	case kind.IsExact(), kind.IsFloat(), kind == sqltype.Money:
		return writtenNumber, number
	case kind == sqltype.UUID:
		return uuid, uuid
	case kind == sqltype.BPChar:
		return verbatim, unpadded
	}
	return verbatim, verbatim
}

// decode returns in UTF-8 the text that sourceSQL has selected.
func (c *column) decode(text []byte) []byte {
	if c.charset != nil && len(text) > 0 && !c.charset.Unchanged(text) {
		text, _ = c.charset.AppendUTF8(nil, text) // the stream stops at what is not exact, unless it is set to give the same stand-in
	}
	return text
}

// convert returns MySQL's value as the settings have the target hold it, nil being NULL, and the setting that changed it.
func (c *column) convert(text []byte) ([]byte, mapping.Conversion) {
	if c.recoded != nil {
		return c.convertRecoded(text)
	}
	text = c.decode(text)
	if c.dates != nil {
		if setting := c.dates.nulledBy(text); setting != "" {
			return nil, setting
		}
	}
	switch {
	case c.largest > 0 && len(text) > c.largest:
		return nil, mapping.Oversized
	case c.nul != nil && bytes.Contains(text, c.nul):
		if changed := c.withoutNUL.Replace(string(text)); changed != string(text) {
			return append([]byte{}, changed...), mapping.NUL
		}
	}
	return text, ""
}
