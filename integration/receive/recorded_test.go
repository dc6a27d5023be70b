package receive_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// The recordings are what Debezium 3.6.1's connectors wrote for the scripts in testdata. To make them again:
//
//	go test -tags parity ./integration/receive -run LiveDebezium -update

func recordingPath(connector string, schemas bool) string {
	if schemas {
		connector += "-schemas"
	}
	return "testdata/" + connector + ".jsonl.gz"
}

func TestRecordedDebezium(t *testing.T) {
	t.Parallel()
	for _, connector := range []string{"mysql", "postgres"} {
		for _, schemas := range []bool{true, false} {
			t.Run(fmt.Sprint(connector, " schemas ", schemas), func(t *testing.T) {
				t.Parallel()
				file, err := os.Open(recordingPath(connector, schemas))
				rig.Must(t, err)
				defer file.Close()
				unzipped, err := gzip.NewReader(file)
				rig.Must(t, err)
				text, err := io.ReadAll(unzipped)
				rig.Must(t, err)
				checkRecording(t, connector, schemas, strings.Split(strings.TrimSpace(string(text)), "\n"))
			})
		}
	}
}

// checkRecording sends the records through Kafka and to /stage, each time with a replay of all that was
// streamed, and compares the targets with a source that has run the same scripts.
func checkRecording(t *testing.T, connector string, schemas bool, lines []string) {
	streamed := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"status":"BEGIN"`) })
	lines = append(lines, lines[streamed:]...)
	compare, tables := postgresTruth(t), testdata(t, "postgres-tables.sql")
	if connector == "mysql" {
		compare, tables = mysqlTruth(t), "CREATE SCHEMA recorded; SET search_path = recorded;"+testdata(t, "mysql-target.sql")
	}
	if schemas {
		tables = ""
	}

	s := newSite(t, tables)
	e := s.listen(anyPort, "")
	for request := range slices.Chunk(lines, 3) {
		e.expect(200, "/stage", []byte("["+strings.Join(request, ",")+"]"))
	}
	compare(s)

	s, p := newSite(t, tables), newTopic(t, 1)
	var records []*kgo.Record
	for _, line := range lines {
		var parts struct {
			Key, Value json.RawMessage
			Headers    map[string]json.RawMessage
		}
		rig.Must(t, json.Unmarshal([]byte(line), &parts))
		r := p.record(0, strings.TrimPrefix(string(parts.Key), "null"), strings.TrimPrefix(string(parts.Value), "null"))
		for name, value := range parts.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: value})
		}
		records = append(records, r)
	}
	p.write(records...)
	succeeds(t, s.catchUp(p.url, ""))
	compare(s)
}

func mysqlTruth(t *testing.T) func(*site) {
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Script(t, testdata(t, "mysql.sql")+testdata(t, "mysql-changes.sql"))
	return func(s *site) {
		s.Exec(t, "ALTER SCHEMA recorded RENAME TO "+d.Name)
		s.verify(d)
	}
}

func postgresTruth(t *testing.T) func(*site) {
	return func(s *site) {
		truth := newSite(t, testdata(t, "postgres-tables.sql"), testdata(t, "postgres.sql"), testdata(t, "postgres-changes.sql"))
		for _, table := range []string{"kinds", "toasted", "emptied", "keyless"} {
			query := "SELECT * FROM shop." + table + " ORDER BY 1"
			if table == "keyless" {
				query += ", 2"
			}
			want, err := truth.rows(query)
			rig.Must(t, err)
			s.expect(query, want)
		}
	}
}
