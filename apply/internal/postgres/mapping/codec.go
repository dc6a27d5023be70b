package mapping

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Codec writes the values of one MySQL column into one column of the target.
type Codec struct {
	Source *events.Column
	Target catalog.Column
	// OID and ArrayOID are the type of what Append writes.
	OID, ArrayOID uint32
	// Native means that this is the column's own type. Otherwise it is text, to be cast.
	Native bool
	// Append appends a converted value that is not NULL, in the protocol's binary format.
	Append func(dst []byte, v events.Value) []byte

	table  events.TableName
	inKey  bool
	mapper *Mapper
	rules  *Rules
	limit  int
	check  check
	// decodes means that binary values are read as UTF-8, because the target's type takes text.
	decodes bool
	// calendar is set if the values are dates, or text for a type that holds dates.
	calendar *calendar
	keeps    guard
	// ownText means that the values are text that a receiver made for the target's type.
	ownText bool
	// alwaysConverts means that only Convert can tell whether a value passes.
	alwaysConverts bool
	// recoded is set if target.convert names the column. isRecoded marks the codec that then gets the converted values.
	recoded   *recoded
	isRecoded bool
}

// Codec returns the codec from column i to a column as it is in the target.
func (m *Mapper) Codec(t *events.Table, i int, to catalog.Column) *Codec {
	r := m.Recoder(t, i)
	if r == nil {
		return m.codecFrom(t, i, &t.Columns[i], to)
	}
	as := m.codecFrom(t, i, &r.As, to)
	as.isRecoded = true
	return r.around(as)
}

// codecFrom takes the values of column i to be those of from.
func (m *Mapper) codecFrom(t *events.Table, i int, from *events.Column, to catalog.Column) *Codec {
	to.Type = m.Dialect.Spell(to.Type)
	c := &Codec{
		Source: from, Target: to, ownText: isOwnText(from, to.Type),
		table: t.TableName, inKey: slices.Contains(t.Key, i), mapper: m, rules: &m.Rules, limit: m.Dialect.MaxValue,
	}
	c.decodes = from.Type.IsBinary() && !takesBytes(from.Type, to.Type) && !m.IsHexKey(t, i, to)
	if isDate(from.Type) || to.Type.Kind.HasDate() && (from.Type.IsText() || c.decodes) {
		c.calendar = &calendar{from: from, kind: to.Type.Kind, zone: m.Zone(), finite: !m.Dialect.HasInfiniteTimestamps()}
	}
	c.chooseEncoder()
	c.check, c.keeps = c.neededCheck(), guards{c}.neededGuard()
	c.alwaysConverts = c.keeps != nil || c.decodes || c.mayBeReplaced() || c.calendar != nil && c.calendar.shiftsAll()
	return c
}

// chooseEncoder sends values in the binary form of the column's type where every value fits that, and otherwise as text.
func (c *Codec) chooseEncoder() {
	encode := binaryForm(c.Source, c.Target.Type)
	if c.calendar != nil {
		encode = c.calendar.binaryForm()
	}
	if encode != nil {
		oids := typeOIDs[c.Target.Type.Kind]
		c.OID, c.ArrayOID = oids[0], oids[1]
		c.Append, c.Native = encode, true
		return
	}
	c.OID, c.ArrayOID = pgtype.TextOID, pgtype.TextArrayOID
	// On PostgreSQL, citext has the binary form of text.
	c.Append, c.Native = c.AppendText, c.IsText() || c.Target.Type.Kind == sqltype.CIText && c.mapper.Dialect.Name == postgres.PostgreSQL.Name
	if from := c.Source.Type; c.Native && (from.IsText() || from == events.Enum || from == events.Set || c.decodes) {
		c.Append = appendBytes
	}
}

// EncodesLike reports whether two codecs of one Mapper send each converted value alike, and to the same column.
func (c *Codec) EncodesLike(other *Codec) bool {
	a, b := c.Source, other.Source
	return c.Target == other.Target && c.Conversion() == other.Conversion() && c.decodes == other.decodes && c.ownText == other.ownText && (c.keeps == nil) == (other.keeps == nil) &&
		a.Type == b.Type && a.Unsigned == b.Unsigned && a.Length == b.Length && a.Scale == b.Scale && slices.Equal(a.Labels, b.Labels)
}

// takesBytes reports whether a type of the target has a form for binary values as they are.
func takesBytes(from events.Type, to sqltype.Type) bool {
	isVector := to.Kind == sqltype.Vector || to.IsArrayOf(sqltype.Float4)
	return to.Kind == sqltype.Bytea || to.Kind.IsSpatial() || from == events.Vector && isVector
}

// IsHexKey reports whether column i is a binary key that is kept as hex, because the engine cannot index bytea.
func (m *Mapper) IsHexKey(t *events.Table, i int, to catalog.Column) bool {
	return m.Dialect.FewTypes && t.Columns[i].Type.IsBinary() && to.Type.Kind == sqltype.Text && slices.Contains(t.Key, i) && !m.IsChosen(t, i) &&
		m.Recoder(t, i) == nil
}

// DecodesBytes reports whether binary values go to the target as the text that they hold. A uuid takes them as they are.
func (c *Codec) DecodesBytes() bool { return c.decodes && c.Target.Type.Kind != sqltype.UUID }

// IsParsed reports whether the target's type keeps less than text would: a date type has no zero date, and a uuid no spelling.
func (c *Codec) IsParsed() bool {
	return c.Target.Type.Kind.HasDate() && isDate(c.Source.Type) || c.Target.Type.Kind == sqltype.UUID && (c.Source.Type.IsText() || c.decodes)
}

const uuidBytes = 16

// isRawUUID reports whether a binary value is the bytes of a UUID, and not its text.
func (c *Codec) isRawUUID(v events.Value) bool {
	return c.Target.Type.Kind == sqltype.UUID && len(v.Bytes()) == uuidBytes
}

// IsText reports whether the target's column holds plain text.
func (c *Codec) IsText() bool { return c.Target.Type.Kind.IsText() }

// Cast returns expr as the type of the target's column. The length of text and bits is
// left to the assignment, which refuses what is too long where a cast would cut it.
func (c *Codec) Cast(expr string) string {
	switch {
	case c.Target.Type.Kind == sqltype.BPChar && c.mapper.Dialect.PadsText():
		return expr + "::bpchar"
	case c.IsText():
		return expr + "::text"
	case c.Target.Type.IsCITextDomain():
		return expr + "::" + sqltype.CIText.String()
	case c.Target.Type.Kind == sqltype.VarBit, c.Target.Type.Kind == sqltype.Bit && !c.Native:
		return expr + "::varbit"
	case c.Target.Type.Kind == sqltype.Money, c.Target.Type.Kind.IsInteger() && c.keeps != nil:
		// An integer type does not read 5.00, and money reads the point by the server's locale.
		return expr + "::numeric::" + c.Target.Type.String()
	}
	return expr + "::" + c.Target.Type.String()
}
