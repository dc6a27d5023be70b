package columns

import (
	"cmp"
	"errors"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

var (
	errLeftOutKey = errors.New("it is left out by columns.include or columns.exclude, but rows are found by the key that it is part of: " +
		"deliver it, give it a mask with a hash, or leave the table out with --exclude")
	errMaskedKey = errors.New("it is masked or truncated and part of the key, which would make rows collide: " +
		"hash it instead, or leave the table out with --exclude")
)

// exactCollation compares text by its bytes, as a digest must be.
const exactCollation = "utf8mb4_0900_bin"

// unpadded has the types for a part of a value, which may end in spaces and be shorter than its column.
var unpadded = map[events.Type]events.Type{events.Char: events.VarChar, events.Binary: events.VarBinary}

// forTables fills in a shape for a sink that takes the shaped table as if MySQL had it.
func (b *builder) forTables(mirror bool) {
	source := b.shape.Source
	switch {
	case !b.hidesAny():
		return
	case b.leavesAllOut():
		b.warn("", "all of the table's columns are left out, so nothing of it is delivered")
		b.shape.Table = nil
		return
	}
	b.start()
	keyless := mirror && losesKey(source, b.treated)
	if keyless || source.KeyLeftOut {
		b.warn("", "a column of the table's key is left out, so its rows are found by all their other values")
	}
	for i, treated := range b.treated {
		c, inKey := &source.Columns[i], slices.Contains(source.Key, i) && !keyless
		m := treated.maskFor(c)
		switch {
		case !inKey, m.is(events.Hashed):
		case m != nil:
			b.refuseKey(i, errMaskedKey)
		case treated.isLeftOut():
			b.refuseKey(i, errLeftOutKey)
		}
		switch {
		case treated.isLeftOut() && (!inKey || m == nil):
			b.leaveOut(i)
		case m == nil:
			b.add(i, *c, nil)
		default:
			k := newMasker(m, c)
			if mirror && m.kind == events.Hashed && c.Type.IsText() {
				b.foldIfLinked(k)
			}
			b.add(i, maskedDefinition(k), k)
		}
	}
	t := b.shape.Table
	t.Key, t.KeyLeftOut = nil, t.KeyLeftOut || keyless
	if !b.shape.lacksKey && !keyless {
		t.Key = b.shape.positionsOf(source.Key)
	}
	t.Indexes, t.ForeignKeys = b.indexes(), slices.DeleteFunc(slices.Clone(source.ForeignKeys), b.isBroken)
}

// losesKey reports whether a rule for a column of the key leaves it out. A mirror then does without the key.
// A rule that comes from another table does not count, since the source must know from the definition alone.
func losesKey(t *events.Table, treated []treatment) bool {
	return slices.ContainsFunc(t.Key, func(i int) bool {
		return treated[i].isLeftOut() && treated[i].origin == ownRule && treated[i].maskFor(&t.Columns[i]) == nil
	})
}

func (b *builder) hidesAny() bool {
	for i, treated := range b.treated {
		if treated.hides(&b.shape.Source.Columns[i]) {
			return true
		}
	}
	return false
}

// foldIfLinked lets a child join its parent although it spells the key in its own way, as ann for Ann.
// A sink that publishes goes without, since it could not change the keys that it has given out when a first child comes.
func (b *builder) foldIfLinked(k *masker) {
	names := allNames(b.shape.Source, k.column)
	switch rules, known := collation.Lookup(k.column.Collation); {
	case !known:
	case b.resolver.relations.isLinked(names):
		k.folder = rules.NewFolder()
	default:
		b.shape.foldable = append(b.shape.foldable, names...)
	}
}

// maskedDefinition returns a column that holds the masked values, and whose Fill is the mask of the source's.
func maskedDefinition(k *masker) events.Column {
	source := k.column
	c := events.Column{
		ID: source.ID, Name: source.Name, FormerNames: source.FormerNames, LikeNames: source.LikeNames,
		Type: events.VarChar, Length: k.length, Charset: "utf8mb4", Collation: exactCollation,
		Nullable: source.Nullable, Generated: source.Generated, Invisible: source.Invisible, Comment: source.Comment,
		Mask: events.Mask{Kind: k.kind, Length: k.length, Recipe: k.recipe()},
	}
	switch {
	case k.kind == events.Hashed:
		c.Length, c.Mask.Length = k.digits, 0
	case k.kind == events.Truncated && !k.asText:
		c.Type, c.Charset, c.Collation = source.Type, source.Charset, source.Collation
		c.Type = cmp.Or(unpadded[c.Type], c.Type)
	}
	if fill, known := source.Fill(); known || k.kind == events.Asterisks {
		c.Default = maskedDefault(k, &c, fill)
	} else {
		c.Default.Kind = events.ExpressionDefault
	}
	return c
}

// indexes returns the source's indexes, each up to its first column that is left out. One stays unique only if its values stay apart.
func (b *builder) indexes() (indexes []events.Index) {
	source := b.shape.Source
	for _, x := range source.Indexes {
		parts := x.Parts
		x.Parts = nil
		for _, part := range parts {
			if i := source.ColumnIndex(part.Column); i >= 0 {
				at := b.shape.Position(i)
				if at < 0 {
					x.Unique = false
					break
				}
				switch b.shape.Table.Columns[at].Mask.Kind {
				case events.Hashed:
					part.Prefix = 0
				case events.Asterisks, events.Truncated:
					x.Unique = false
				}
			}
			x.Parts = append(x.Parts, part)
		}
		if len(x.Parts) > 0 {
			indexes = append(indexes, x)
		}
	}
	return indexes
}

// isBroken reports whether the shaped child of a foreign key no longer has the values of its shaped parent.
func (b *builder) isBroken(key events.ForeignKey) bool {
	source := b.shape.Source
	for n, name := range key.Columns {
		i := source.ColumnIndex(name)
		if i < 0 {
			continue
		}
		own := b.treated[i].maskFor(&source.Columns[i])
		parent, _ := b.resolver.referredTreatment(source, key, n, &visits{&source.Columns[i]})
		if b.shape.Position(i) < 0 || parent.excluded || (own != nil || parent.mask != nil) && !own.hashesLike(parent.mask) {
			return true
		}
	}
	return false
}
