package survey

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
)

// mostDigests bounds the memory of the search for duplicates in one table of the target, at about 80 MiB.
const mostDigests = 2_000_000

// digests holds those of the values that one table's unique indexes have had, each mixed with its index's name.
// Two of them are equal by chance in one table of ten million.
type digests map[uint64]struct{}

// beyondDigests is why a search for duplicates has ended early.
var beyondDigests = "only the table's first " + human.Count(mostDigests) + " values were compared"

func (d digests) add(digest uint64) (isRepeated, hasRoom bool) {
	_, isRepeated = d[digest]
	hasRoom = isRepeated || len(d) < mostDigests
	if hasRoom {
		d[digest] = struct{}{}
	}
	return isRepeated, hasRoom
}

// uniqueness is a unique index of the target whose values MySQL does not keep unique.
type uniqueness struct {
	name      string
	positions []int
	// kind and effect are those of a row that repeats another's values.
	kind   Kind
	effect Effect
	// label is the shard's, if the index has the shard column.
	label string
	// isCutShort means that the digests had no room for some of its values.
	isCutShort bool
	text       []byte
}

// uniquenessesOf returns those of a table, and says which of the target's unique indexes cannot be checked.
func (l *Layout) uniquenessesOf(t *Table) (watched []*uniqueness, unchecked []string) {
	if t.Existing == nil {
		// Only shards can bring the same key twice, and only if no column tells them apart.
		if key := t.Shape.Table.Key; t.Merge != nil && t.Merge.ShardColumn == "" && t.positionsNamed(t.namesAt(key)) != nil {
			watched = append(watched, &uniqueness{name: "PRIMARY", positions: key, kind: Duplicate, effect: StopsStream})
		}
		return append(watched, l.caseClashesOf(t)...), nil
	}
	for _, x := range t.Existing.Indexes {
		if !x.Unique || x.Name == t.Existing.DigestKey {
			continue
		}
		u, names := &uniqueness{name: x.Name, kind: Duplicate, effect: StopsStream}, x.Columns
		if at := slices.Index(names, l.Mapper.ShardColumn(t.Source.Name)); at >= 0 {
			u.label, names = t.Label, slices.Delete(slices.Clone(names), at, at+1)
		}
		u.positions = t.positionsOf(names)
		switch spansShards := len(l.byTarget[t.Target]) > 1 && u.label == ""; {
		case !x.Plain && l.Mapper.Dialect.Name == postgres.PostgreSQL.Name: // it gets a trial
		case !spansShards && (t.keepsUnique(u.positions) || !x.Plain && t.hasUniqueIndex(x.Name)):
		case !x.Plain:
			unchecked = append(unchecked, fmt.Sprintf("duplicates under the target's index %q, which has an expression or a condition", x.Name))
		case u.positions != nil: // or else the target fills one of its columns
			watched = append(watched, u)
		}
	}
	return watched, unchecked
}

// caseClashesOf returns the unique indexes of a new table under which citext may fold letters that MySQL tells apart.
func (l *Layout) caseClashesOf(t *Table) (watched []*uniqueness) {
	for _, x := range t.Shape.Table.Indexes {
		u := &uniqueness{name: x.Name, positions: t.wholeColumns(x), label: t.Label, kind: CaseClash, effect: StopsCutover}
		if t.isKey(u.positions) {
			u.effect = StopsStream
		}
		isBuilt := u.effect == StopsStream || !l.Settings.SkipIndexes
		if x.Unique && isBuilt && slices.ContainsFunc(u.positions, t.foldsMore) {
			watched = append(watched, u)
		}
	}
	return watched
}

// foldsMore reports whether a column becomes citext from a collation that may not know the case of every letter.
func (t *Table) foldsMore(i int) bool {
	collation := t.Shape.Table.Columns[i].Collation
	isComplete := strings.Contains(collation, "_0900_") || strings.Contains(collation, "_uca1400_") || strings.HasPrefix(collation, "ascii_")
	return t.columns[i].Type.Kind == sqltype.CIText && !isComplete
}

// keepsUnique reports whether MySQL has a unique index on some of the columns, and is as strict about their case as the target.
func (t *Table) keepsUnique(positions []int) bool {
	shaped := t.Shape.Table
	return slices.ContainsFunc(shaped.Indexes, func(x events.Index) bool {
		return x.Unique && !slices.ContainsFunc(x.Parts, func(part events.IndexPart) bool {
			i := shaped.ColumnIndex(part.Column)
			return !slices.Contains(positions, i) || ignoresCase(t.columns[i]) && !strings.HasSuffix(shaped.Columns[i].Collation, "_ci")
		})
	})
}

// hasUniqueIndex reports whether MySQL has one of that name, as when the application's migrations have made both.
func (t *Table) hasUniqueIndex(name string) bool {
	return slices.ContainsFunc(t.Shape.Table.Indexes, func(x events.Index) bool { return x.Unique && strings.EqualFold(x.Name, name) })
}

func ignoresCase(c *catalog.Column) bool { return c.Loose || c.Type.Kind == sqltype.CIText }

// check counts the row that a judge has just converted, if an earlier one had its values.
func (u *uniqueness) check(j *judge, row []events.Value, seen digests) {
	u.text = append(append(u.text[:0], u.name...), u.label...)
	for _, i := range u.positions {
		v := j.converted[i]
		if v.IsNull() || v.IsAbsent() {
			return
		}
		codec, start := j.columns[i].codec, len(u.text)
		u.text = codec.AppendText(u.text, v)
		if ignoresCase(&codec.Target) {
			u.text = append(u.text[:start], bytes.ToLower(u.text[start:])...)
		}
		u.text = binary.BigEndian.AppendUint32(u.text, uint32(len(u.text)-start))
	}
	switch isRepeated, hasRoom := seen.add(xxhash.Sum64(u.text)); {
	case isRepeated:
		if found, isNew := j.found.count(findingID{kind: u.kind, effect: u.effect, constraint: u.name}, row); isNew {
			found.Columns = j.table.namesAt(u.positions)
		}
	case !hasRoom:
		u.isCutShort = true
	}
}

func (u *uniqueness) cutShort() string {
	return fmt.Sprintf("duplicates under the target's index %q: %s", u.name, beyondDigests)
}

// nulClash is a unique index of MySQL's, under which two values become one if a NUL is replaced where the other has U+FFFD.
type nulClash struct {
	index     string
	positions []int
}

func (l *Layout) nulClashesOf(t *Table) (clashes []nulClash) {
	for _, x := range t.Shape.Table.Indexes {
		positions := t.wholeColumns(x)
		if x.Unique && l.Settings.NUL != "strip" && slices.ContainsFunc(positions, t.staysText) {
			clashes = append(clashes, nulClash{index: x.Name, positions: positions})
		}
	}
	return clashes
}

// check remembers only the rows that have one of the two characters.
func (c nulClash) check(j *judge, row []events.Value, seen digests) {
	t := j.table
	if !slices.ContainsFunc(c.positions, func(i int) bool {
		return t.staysText(i) && (bytes.IndexByte(row[i].Bytes(), 0) >= 0 || bytes.Contains(row[i].Bytes(), mapping.Replacement))
	}) {
		return
	}
	if slices.Equal(c.positions, t.Shape.Table.Key) {
		c.checkKey(j, row, seen)
		return
	}
	key := []byte("\x00" + t.Source.Name.String() + c.index)
	for _, i := range c.positions {
		if row[i].IsNull() || row[i].IsAbsent() {
			return
		}
		key = append(append(key, 0), bytes.ReplaceAll(t.Shape.Table.Columns[i].AppendText(nil, row[i]), []byte{0}, mapping.Replacement)...)
	}
	if isRepeated, _ := seen.add(xxhash.Sum64(key)); isRepeated {
		if found, isNew := j.found.count(findingID{kind: NULClash, effect: StopsCutover, constraint: c.index}, row); isNew {
			found.Columns = t.namesAt(c.positions)
		}
	}
}

// checkKey finds the row that gives a column of the key both characters, since the stream stops there whether or not two keys clash.
func (c nulClash) checkKey(j *judge, row []events.Value, seen digests) {
	t := j.table
	for _, i := range c.positions {
		column := fmt.Sprintf("\x00%s\x00%d", t.Source.Name, i)
		for _, character := range [][]byte{{0}, mapping.Replacement} {
			if !t.staysText(i) || !bytes.Contains(row[i].Bytes(), character) {
				continue
			}
			if isRepeated, _ := seen.add(xxhash.Sum64String(column + string(character))); isRepeated {
				continue
			}
			if hasOther, _ := seen.add(xxhash.Sum64String(column)); !hasOther {
				continue
			}
			if found, isNew := j.found.count(findingID{kind: NULInKey, effect: StopsStream, constraint: c.index}, row); isNew {
				found.Columns = t.namesAt([]int{i})
			}
		}
	}
}

func (t *Table) staysText(i int) bool {
	kind := t.columns[i].Type.Kind
	return t.Shape.Table.Columns[i].Type.IsText() && (kind.IsText() || kind == sqltype.CIText)
}
