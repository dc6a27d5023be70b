package carry

import (
	"fmt"
	"math"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// normalizer is the trigger's name. Triggers fire in the order of their names, and ON UPDATE must see the row as it will be stored.
const normalizer = "mysql_normalize"

// adjustment is what MySQL does to a value before it stores it.
type adjustment struct {
	// what describes it. when is a quick test of the value, and value its replacement. Both are valid only for the column's present type.
	what, when, value string
}

// addNormalizer plans the trigger that adjusts values where the target's types do not.
func (pl *planner) addNormalizer(t *change.Table, columns []column) {
	var blocks []string
	for _, c := range columns {
		switch a, found := pl.adjustmentOf(c); {
		case !found:
		case pl.isPostgreSQL():
			blocks = append(blocks, a.block(c))
		default:
			pl.plan.Lose(c.subject(kindStorage), "only on PostgreSQL does a trigger %s", a.what)
		}
	}
	if len(blocks) == 0 || pl.present.has(isTrigger, t.Shape.Name, normalizer) {
		return
	}
	f := function{
		name: functionName(t.Shape.Name.Schema, "normalize_"+t.Shape.Name.Name), attributes: "RETURNS trigger",
		body: "BEGIN\n" + strings.Join(blocks, "") + "  RETURN NEW;\nEND",
	}
	create, drop := trigger(t, normalizer, "INSERT OR UPDATE", f.name.String()+"()")
	pl.plan.Add(change.Change{
		Subject: t.Subject(kindStorage, "", ""), Stage: change.Final, On: t.Shape.Name,
		Do: []string{f.create(), create}, Undo: []string{drop, f.drop()},
	})
}

// block returns the adjustment in PL/pgSQL. It does nothing once the column is dropped, renamed or of another type.
// It names the column outright, since passing the row to a function would read and rewrite all its large values.
func (a adjustment) block(c column) string {
	const varcharHeader = 4
	typeName, modifier := postgres.Literal(c.to.Type.Kind.String()), -1
	switch size := c.to.Type.Size(); {
	case c.to.Type.Kind == sqltype.CIText && size > 0:
		typeName = fmt.Sprintf("'citext_%d'", size)
	case size > 0:
		modifier = size + varcharHeader
	}
	return fmt.Sprintf(`  BEGIN
    IF %s THEN
      PERFORM FROM pg_attribute a JOIN pg_type y ON y.oid = a.atttypid WHERE (a.attrelid, a.attname, y.typname, a.atttypmod) = (TG_RELID, %s, %s, %d);
      IF FOUND THEN NEW.%s := %s; END IF;
    END IF;
  EXCEPTION WHEN syntax_error_or_access_rule_violation THEN NULL; END;
`, a.when, postgres.Literal(c.to.Name), typeName, modifier, c.quoted(), a.value)
}

func (pl *planner) adjustmentOf(c column) (_ adjustment, found bool) {
	from, to, value := c.from, c.to.Type, "NEW."+c.quoted()
	switch text := value + "::text"; {
	case c.isMasked(), from.Generated, to.Kind == sqltype.BPChar:
	case c.hasMembers():
		return respelling(from, text), !c.hasUnsureMember()
	case from.Type == events.Char && c.holdsText():
		return adjustment{"remove the spaces at the end of a CHAR", text + " LIKE '% '", "rtrim(" + text + ")"}, true
	case to.Size() != sqltype.Unlimited: // the type rounds by itself
	case from.Type == events.Binary && to.Kind == sqltype.Bytea:
		return adjustment{
			"pad a BINARY", fmt.Sprintf("octet_length(%s) < %d", value, from.Length),
			fmt.Sprintf("%[1]s || decode(repeat('00', %[2]d - octet_length(%[1]s)), 'hex')", value, from.Length),
		}, true
	case from.Type == events.Year && to.Kind.IsInteger():
		return adjustment{
			"read a YEAR of two digits", value + " BETWEEN 1 AND 99", fmt.Sprintf("%[1]s + CASE WHEN %[1]s < 70 THEN 2000 ELSE 1900 END", value),
		}, true
	case hasDigits(from) && to.Kind.IsFloat():
		rounded := fmt.Sprintf("round(%s::numeric, %d)", text, from.Scale)
		return adjustment{"round a FLOAT(M,D)", fmt.Sprintf(`%s ~ '[.][0-9]{%d}|e-'`, text, from.Scale+1), rounded}, true
	case hasSeconds(from.Type) && from.Scale < maxDecimals && to.Kind.In(sqltype.Timestamp, sqltype.TimestampTZ, sqltype.Time, sqltype.Interval):
		return adjustment{"round the seconds", excessMicros(value, from.Scale) + " <> 0", pl.fitSeconds(c, value)}, true
	}
	return adjustment{}, false
}

// respelling gives members the spelling and the order that they have in the definition. Anything else is left for the check to refuse.
func respelling(from *events.Column, text string) adjustment {
	labels := "unnest(ARRAY[" + literals(from.Labels) + "]) WITH ORDINALITY AS member (label, place)"
	label, given := "member.label", "rtrim("+text+")"
	if strings.HasSuffix(from.Collation, "_ci") {
		label, given = "lower("+label+")", "lower("+given+")"
	}
	if from.Type == events.Enum {
		return adjustment{
			"give an ENUM's member its own spelling", text + " NOT IN (" + literals(from.Labels) + ")",
			fmt.Sprintf("coalesce((SELECT member.label FROM %s WHERE %s = %s ORDER BY member.place LIMIT 1), %s)", labels, label, given, text),
		}
	}
	given = "string_to_array(" + given + ", ',')"
	return adjustment{
		"put a SET's members in their order", text + " NOT IN ('', " + literals(from.Labels) + ")",
		fmt.Sprintf("coalesce((SELECT string_agg(member.label, ',' ORDER BY member.place) FROM %[1]s WHERE %[2]s = ANY (%[3]s) HAVING %[3]s <@ array_agg(%[2]s)), %[4]s)",
			labels, label, given, text),
	}
}

const maxDecimals = 6

func hasSeconds(t events.Type) bool {
	return t == events.DateTime || t == events.Timestamp || t == events.Time
}

// microsPerDigit returns the microseconds in the last of so many decimals of a second.
func microsPerDigit(decimals int) int { return int(math.Pow10(maxDecimals - decimals)) }

// excessMicros returns the SQL for the microseconds that a time has beyond so many decimals.
func excessMicros(time string, decimals int) string {
	return fmt.Sprintf("extract(microseconds FROM %s)::int8 %% %d", time, microsPerDigit(decimals))
}

func truncated(time string, decimals int) string {
	if decimals == maxDecimals {
		return time
	}
	return time + " - " + excessMicros(time, decimals) + " * interval '1 microsecond'"
}

// fitSeconds rounds a time as MySQL does, or truncates it as MariaDB does.
func (pl *planner) fitSeconds(c column, time string) string {
	switch decimals := c.from.Scale; {
	case pl.schema.MySQL != nil && pl.schema.MySQL.MariaDB:
		return truncated(time, decimals)
	case c.from.Type == events.Time:
		return fmt.Sprintf("%s::%s(%d)", time, c.to.Type.Kind, decimals)
	default: // a cast would round half a second down before the year 2000
		return truncated(fmt.Sprintf("(%s + interval '%d microseconds')", time, microsPerDigit(decimals)/2), decimals)
	}
}
