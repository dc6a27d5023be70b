package registry

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// columns are MySQL's types, each with a low and a high value. The low one is also a default where there can be one.
var columns = [][3]string{
	{"TINYINT", "-128", "127"}, {"TINYINT UNSIGNED", "0", "255"}, {"SMALLINT", "-32768", "32767"}, {"SMALLINT UNSIGNED", "0", "65535"},
	{"MEDIUMINT", "-8388608", "8388607"}, {"MEDIUMINT UNSIGNED", "0", "16777215"}, {"INT", "-2147483648", "2147483647"}, {"INT UNSIGNED", "0", "4294967295"},
	{"BIGINT", "-9223372036854775808", "9223372036854775807"}, {"BIGINT UNSIGNED", "0", "9223372036854775807"}, {"BOOLEAN", "0", "1"},
	{"DECIMAL(10,2)", "-1.50", "99999999.99"}, {"DECIMAL(65,30)", "0", "-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30)},
	{"FLOAT", "5.61", "3.4e38"}, {"FLOAT(7,3)", "0", "9999.999"}, {"DOUBLE", "-0.1", "1.7976931348623157e308"},
	{"BIT(1)", "b'0'", "b'1'"}, {"BIT(64)", "b'10000000'", "18446744073709551615"}, {"YEAR", "1901", "2155"},
	{"DATE", "'1000-01-01'", "'9999-12-31'"}, {"TIME(3)", "'00:00:00'", "'23:59:59.999'"},
	{"DATETIME(3)", "'1969-12-31 23:59:59.999'", "'9999-12-31 23:59:59.999'"}, {"DATETIME(6)", "'0001-01-01'", "'2024-03-05 10:20:30.12'"},
	{"TIMESTAMP(6)", "'2000-02-29 12:00:00'", "'2038-01-17 03:14:07.999999'"},
	{"CHAR(4)", "''", "'😀\"\\\\'"}, {"VARCHAR(9) CHARSET latin1", "'é'", "'€\\0'"}, {"BINARY(4)", "'a'", "x'fffe0080'"}, {"VARBINARY(9)", "''", "x'fbff'"},
	{`ENUM('a,b','"é"')`, "'a,b'", "2"}, {"SET('a','b')", "''", "'b,a'"},
	{"TEXT", "('')", "REPEAT('é', 9000)"}, {"BLOB", "('')", "REPEAT(x'ff', 200)"}, {"JSON", "('null')", `'{"a": [1, 2.5]}'`},
	{"POINT", "(POINT(0, 0))", "ST_GeomFromText('POINT(10 20)', 4326)"}, {"GEOMETRY", "(POINT(1, 2))", "ST_GeomFromText('POLYGON((0 0,1 0,1 1,0 0))')"},
}

// everyType makes each type nullable, nullable with a default and NOT NULL, and then every kind of record.
func everyType() []string {
	var definitions, low, high, null string
	for i, c := range columns {
		definitions += fmt.Sprintf(", n%d %s NULL, d%[1]d %[2]s NULL DEFAULT %[3]s, r%[1]d %[2]s NOT NULL", i, c[0], c[1])
		low, high, null = low+strings.Repeat(", "+c[1], 3), high+strings.Repeat(", "+c[2], 3), null+", NULL, NULL, "+c[1]
	}
	return []string{
		"CREATE TABLE t (id INT PRIMARY KEY" + definitions + ")",
		fmt.Sprintf("INSERT INTO t VALUES (0%s), (1%s), (2%s)", low, high, null),
		"UPDATE t SET n0 = 1 WHERE id = 1", "UPDATE t SET id = 3 WHERE id = 2", "DELETE FROM t WHERE id = 0", "TRUNCATE t",
	}
}

type record struct{ key, value any }

// The format debezium is the judge, as it is itself compared with Debezium.
func TestEveryTypeAndRecordThroughKafka(t *testing.T) {
	t.Parallel()
	db := newStream(t).MySQLDatabase
	var start string
	rig.Must(t, db.DB.QueryRow("SELECT @@gtid_executed").Scan(&start))
	db.Exec(t, everyType()...)
	broker := rig.Kafka(t)
	for mode, types := range map[string]string{"default": "", "connect": "time = 'connect'\nbigint_unsigned = 'precise'"} {
		settings := fmt.Sprintf("[source]\nsnapshot = 'never'\nstart = %q\n[types]\njson_decimal = 'numeric'\n%s", start, types)
		want := map[string][]record{}
		for _, l := range succeeded(t, streamOf(t, db).run(t, settings)) {
			suffix := strings.TrimPrefix(l.Topic, "replicant")
			want[suffix] = append(want[suffix], record{fromJSON(parseJSON(t, l.Key)), masked(fromJSON(parseJSON(t, l.Value)))})
		}
		if rows := len(want["."+db.Name+".t"]); rows != 10 || len(want) != 3 {
			t.Fatalf("the judge has %d topics and %d records of rows", len(want), rows)
		}
		for _, format := range formats {
			t.Run(mode+"/"+format, func(t *testing.T) {
				t.Parallel()
				s, name := streamOf(t, db), format+"_"+mode
				succeeded(t, s.run(t, settings, "--format", format, "--name", name, "--to", broker.URL()))
				for suffix, records := range want {
					for i, r := range consume(t, broker, name+suffix, len(records)) {
						place := fmt.Sprintf("%s, record %d", r.Topic, i)
						compare(t, place+": key", s.decode(t, r.Key), records[i].key)
						compare(t, place+": value", masked(s.decode(t, r.Value)), records[i].value)
					}
					if !s.fake.SubjectExists(name+suffix+"-key") || !s.fake.SubjectExists(name+suffix+"-value") {
						t.Errorf("topic %s lacks a subject", name+suffix)
					}
				}
			})
		}
	}
}

// masked drops what differs between two runs.
func masked(value any) any {
	if envelope, ok := value.(object); ok && envelope["source"] != nil {
		maps.DeleteFunc(envelope, func(name string, _ any) bool { return strings.HasPrefix(name, "ts_") })
		delete(envelope["source"].(object), "name")
	}
	return value
}

func compare(t *testing.T, place string, got, want any) {
	t.Helper()
	a, _ := got.(object)
	if b, _ := want.(object); len(a) > 0 && len(a) == len(b) {
		for name := range b {
			compare(t, place+"."+name, a[name], b[name])
		}
	} else if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.200s, want %.200s", place, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func consume(t *testing.T, broker *rig.KafkaServer, topic string, count int) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	client := broker.Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		rig.Must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	if len(records) > count {
		t.Fatalf("%s has %d records, want %d", topic, len(records), count)
	}
	return records
}
