package values

import (
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// defaultFlag sets one of rapid's flags for the test, unless the command line did.
func defaultFlag(t *testing.T, name, value string) {
	if f := flag.Lookup(name); f.Value.String() == f.DefValue {
		rig.Must(t, f.Value.Set(value))
		t.Cleanup(func() { rig.Must(t, f.Value.Set(f.DefValue)) })
	}
}

func TestRandomTables(t *testing.T) {
	defaultFlag(t, "rapid.shrinktime", "10s")
	for checks, flavors := range map[int][]rig.Flavor{
		10 * depth: {rig.MySQL84},
		2 * depth:  {rig.MySQL57, rig.MySQL80, rig.MySQL96, rig.MariaDB},
	} {
		t.Run(fmt.Sprint(checks, " checks"), func(t *testing.T) {
			defaultFlag(t, "rapid.seed", "1")
			defaultFlag(t, "rapid.checks", strconv.Itoa(checks))
			defaultFlag(t, "rapid.nofailfile", "true")
			onFlavors(t, flavors, func(t *testing.T, server *rig.MySQLServer) {
				rapid.Check(t, func(t *rapid.T) {
					setMetadata(t, server, rapid.SampledFrom(metadataLevels(server.Flavor)).Draw(t, "metadata"))
					roundTrip(t, server, rapid.SliceOfN(anyColumn(server.Flavor), 10, 30).Draw(t, "columns"))
				})
			})
		})
	}
}

type sqlGenerator = *rapid.Generator[string]

func printed[V any](format string, g *rapid.Generator[V]) sqlGenerator {
	return rapid.Map(g, func(v V) string { return fmt.Sprintf(format, v) })
}

// fields prints numbers from 0 up to each limit.
func fields(format string, limits ...int) sqlGenerator {
	return rapid.Custom(func(t *rapid.T) string {
		numbers := make([]any, len(limits))
		for i, limit := range limits {
			numbers[i] = rapid.IntRange(0, limit).Draw(t, "field")
		}
		return fmt.Sprintf(format, numbers...)
	})
}

func decimals(whole, scale int) sqlGenerator {
	return rapid.StringMatching(fmt.Sprintf(`-?0[0-9]{0,%d}\.[0-9]{0,%d}`, whole, scale))
}

var (
	anyText   = printed("CONVERT(x'%x' USING utf8mb4)", rapid.StringN(0, 20, -1))
	anyBytes  = printed("x'%x'", rapid.SliceOfN(rapid.Byte(), 0, 20))
	anyDouble = rapid.Map(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), func(f float64) string { return strconv.FormatFloat(f, 'e', -1, 64) })
	anyTime   = rapid.OneOf(fields("'%d:%d:%d.%06d'", 837, 59, 59, 999999), fields("'-%d:%d:%d.%06d'", 837, 59, 59, 999999))
)

func anyJSON(depth int) sqlGenerator {
	scalar := rapid.OneOf(anyText, anyBytes, anyDouble, decimals(20, 20), printed("%d", rapid.Int64()), printed("%d", rapid.Uint64()),
		printed("%t", rapid.Bool()), printed("CAST(%s AS TIME(6))", anyTime))
	if depth == 0 {
		return scalar
	}
	element := rapid.OneOf(scalar, anyJSON(depth-1))
	member := rapid.Custom(func(t *rapid.T) string { return anyText.Draw(t, "key") + ", " + element.Draw(t, "value") })
	list := func(function string, g sqlGenerator) sqlGenerator {
		return rapid.Map(rapid.SliceOfN(g, 0, 5), func(s []string) string { return function + "(" + strings.Join(s, ", ") + ")" })
	}
	return rapid.OneOf(list("JSON_ARRAY", element), list("JSON_OBJECT", member))
}

func anyColumn(flavor rig.Flavor) *rapid.Generator[column] {
	return rapid.Custom(func(t *rapid.T) column {
		between := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "size") }
		one := func(words string) string { return rapid.SampledFrom(strings.Split(words, "|")).Draw(t, "word") }
		charset := " CHARSET " + one("utf8mb4|utf8|latin1|utf16|utf16le|utf32|ucs2|gbk|sjis|ujis|cp1251|ascii")
		labelCharset := charset
		if flavor == rig.MySQL57 { // it garbles UTF-16 and UTF-32 labels that two columns have in common
			labelCharset = " CHARSET " + one("utf8mb4|latin1|sjis")
		}
		scale, bits, precision := between(0, 6), between(1, 64), between(1, 65)
		places := between(0, min(precision, 30))
		kinds := []struct {
			definition string
			value      sqlGenerator
		}{
			{one("TINYINT|SMALLINT|MEDIUMINT|INT|BIGINT") + one("| UNSIGNED| ZEROFILL"), rapid.OneOf(printed("%d", rapid.Int64()), printed("%d", rapid.Uint64()))},
			{fmt.Sprintf("DECIMAL(%d,%d)", precision, places) + one("| ZEROFILL"), decimals(precision-places, places)},
			{one("FLOAT|DOUBLE|FLOAT(12,3)"), anyDouble},
			{fmt.Sprintf("BIT(%d)", bits), printed("%d", rapid.Uint64Max(math.MaxUint64>>(64-bits)))},
			{"YEAR", printed("%d", rapid.IntRange(1900, 2155))},
			{fmt.Sprintf("TIME(%d)", scale), anyTime},
			{one(fmt.Sprintf("DATETIME(%d)|DATE", scale)), fields("'%04d-%d-%d %d:%d:%d.%06d'", 9998, 12, 31, 23, 59, 59, 999999)},
			{fmt.Sprintf("TIMESTAMP(%d) NULL", scale), fields("FROM_UNIXTIME(%d.%06d + 1)", math.MaxInt32-2, 999999)},
			{one(fmt.Sprintf("CHAR(%d)|VARCHAR(%d)|TINYTEXT|TEXT|LONGTEXT", between(0, 70), between(0, 300))) + charset, anyText},
			{one(fmt.Sprintf("BINARY(%d)|VARBINARY(%d)|BLOB|MEDIUMBLOB", between(0, 70), between(0, 300))), anyBytes},
			{"ENUM(" + members(bits*5) + ")" + labelCharset, printed("%d", rapid.IntRange(0, bits*5))},
			{"SET(" + members(bits) + ")" + labelCharset, printed("%d", rapid.Uint64Max(math.MaxUint64>>(64-bits)))},
			{"POINT", fields("POINT(%d, %d)", 99, 99)},
			{"JSON", anyJSON(3)},
		}
		if last := &kinds[len(kinds)-1]; flavor == rig.MariaDB {
			last.definition, last.value = one("INET6|UUID"), rapid.StringMatching(`x'(0000|ffff|[0-7][0-9a-f]{3}){8}'`)
		} else if flavor == rig.MySQL96 {
			kinds = append(kinds, *last)
			kinds[len(kinds)-1].definition, kinds[len(kinds)-1].value = "VECTOR(2)", fields("TO_VECTOR('[%d.5, -%d]')", 99, 99)
		}
		// The remainder evens out rapid's liking for small numbers.
		kind := kinds[rapid.Uint32().Draw(t, "kind")%uint32(len(kinds))]
		return column{kind.definition, append(rapid.SliceOfN(kind.value, 5, 20).Draw(t, "values"), "NULL")}
	})
}
