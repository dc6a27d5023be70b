package compare

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/charset"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// sortsAlike reports whether both servers put this column's values in the same order.
func (c *column) sortsAlike() bool {
	t := c.source.Type
	return !c.descending && c.recoded == nil && (isExactNumber(t) && c.target.Type.Kind.IsExact() || t.IsBinary() && c.target.Type.Kind == sqltype.Bytea)
}

// boundSQL selects a key column for use as a bound. Text stays in its own character set, and labels sort by number.
func (c *column) boundSQL() string {
	switch name, t := mysqlconn.Quote(c.source.Name), c.source.Type; {
	case t.IsText(), t.IsBinary():
		return "HEX(" + name + ")"
	case isLabelled(t):
		return name + " + 0"
	}
	return c.sourceSQL
}

var plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

func numberLiteral(text string) string {
	if !plainNumber.MatchString(text) {
		return "NULL"
	}
	return text
}

// sourceBound returns what boundSQL selected as a constant for MySQL.
func (c *column) sourceBound(text string) string {
	data, _ := hex.DecodeString(text) // where it is hex
	switch t := c.source.Type; {
	case t.IsBinary():
		return fmt.Sprintf("_binary X'%x'", data)
	case t.IsText():
		return c.collated(fmt.Sprintf("_binary X'%x'", data))
	case isFloat(t):
		f, _ := strconv.ParseFloat(text, 64) // the server printed it
		return strconv.FormatFloat(f, 'e', -1, 64)
	case isExactNumber(t), isLabelled(t):
		return numberLiteral(text)
	}
	return mysqlconn.Literal(text)
}

func (c *column) collated(constant string) string {
	if c.source.Charset == "" || c.source.Collation == "" {
		return constant
	}
	return "CONVERT(" + constant + " USING " + mysqlconn.Quote(c.source.Charset) + ") COLLATE " + mysqlconn.Quote(c.source.Collation)
}

// spellings returns the values of MySQL that may have the common form text.
func (c *column) spellings(text string) []string {
	switch {
	case c.recoded != nil:
		return c.recoded.spellings(text)
	case c.source.Type.IsText() && c.target.Type.Kind == sqltype.UUID:
		bare := strings.ReplaceAll(text, "-", "")
		return []string{text, strings.ToUpper(text), bare, strings.ToUpper(bare)}
	case c.source.Type.IsBinary() && c.target.Type.Kind == sqltype.UUID && c.source.Length >= len(text):
		spellings := []string{text} // the bytes may be the UUID's text
		for _, written := range []string{text, string(uuid(nil, []byte(text)))} {
			spellings = append(spellings, hex.EncodeToString([]byte(written)), hex.EncodeToString([]byte(strings.ToUpper(written))))
		}
		return spellings
	case c.nul != nil && c.source.Type.IsBinary():
		data, _ := hex.DecodeString(text) // the common form is hex
		return slices.Compact([]string{text, hex.EncodeToString(bytes.ReplaceAll(data, []byte("\uFFFD"), []byte{0}))})
	case c.nul != nil && strings.Contains(text, "\uFFFD"):
		return []string{text, strings.ReplaceAll(text, "\uFFFD", "\x00")}
	}
	return []string{text}
}

// sourceLiterals returns the constants that find a key's value in MySQL: none if it cannot be there.
func (c *column) sourceLiterals(text string) (literals []string) {
	value, err := c.source.Parse(text)
	switch t := c.source.Type; {
	case err != nil || !utf8.ValidString(text):
		return nil
	case isFloat(t):
		return []string{numberLiteral(strconv.FormatFloat(value.Float(), 'e', -1, 64))}
	case t.IsBinary():
		for _, spelling := range c.spellings(text) {
			literals = append(literals, c.sourceBound(spelling))
		}
		return literals
	case !t.IsText() && !isLabelled(t):
		return []string{c.sourceBound(c.exactText(text))} // within a tuple, times may be compared as text
	}
	for _, spelling := range c.spellings(text) {
		constant := mysqlconn.Literal(spelling)
		if charset.Departs(c.source.Charset, []byte(spelling)) {
			constant = fmt.Sprintf("_binary X'%x'", c.charset.Encode(spelling))
		}
		literals = append(literals, c.collated(constant))
	}
	return literals
}

// targetLiterals returns the constant that finds a key's value in the target, unless it cannot be there.
func (c *column) targetLiterals(text string) []string {
	value, _ := c.source.Parse(text) // if it fails, the constant finds another row, which is ignored
	switch t, kind := c.source.Type, c.target.Type.Kind; {
	case c.recoded != nil:
		return c.recoded.targetLiterals(value)
	case kind == sqltype.Bytea && t.IsBinary():
		text = `\x` + text
	case t.IsBinary() && kind != sqltype.UUID && !c.hexKey:
		text = string(value.Bytes())
	case c.dates != nil && kind != sqltype.Bytea:
		text = c.dates.targetText(c.exactText(text))
	case kind == sqltype.Bytea:
		text = fmt.Sprintf(`\x%x`, c.exactText(text))
	case t == events.Bit && kind.IsBits():
		width := max(c.source.Length, 1)
		if size := c.target.Type.Size(); kind == sqltype.Bit && size != sqltype.Unlimited { // varbit has MySQL's width
			width = size
		}
		text = fmt.Sprintf("%0*b", width, value.Uint())
	case t == events.Time && kind == sqltype.Int8:
		text = strconv.FormatInt(value.Int(), 10)
	case t == events.Float && kind == sqltype.Float8:
		text = strconv.FormatFloat(value.Float(), 'g', -1, 64)
	case !kind.IsExact():
		text = c.exactText(text) // a text column has the needless zeros
	}
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		return nil
	}
	return []string{postgres.Literal(text)}
}

// exactText returns a value of the common form as events.Column.AppendText writes it.
func (c *column) exactText(text string) string {
	if c.source.Type == events.Decimal {
		whole, fraction, _ := strings.Cut(text, ".")
		return strings.TrimSuffix(whole+"."+fraction+strings.Repeat("0", max(0, c.source.Scale-len(fraction))), ".")
	}
	value, err := c.source.Parse(text)
	if err != nil {
		return text
	}
	return string(c.source.AppendText(nil, value))
}
