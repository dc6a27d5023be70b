//go:build parity

package rig

import (
	"strconv"
	"strings"
	"testing"
)

func TestDebeziumEngineResumesFromItsOffset(t *testing.T) {
	t.Parallel()
	db := MySQL(t, MySQL84).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)", "INSERT INTO item VALUES (1)")
	properties := db.Server.DebeziumProperties("srv")
	properties["database.include.list"] = db.Name
	properties["key.converter.schemas.enable"] = "false"
	properties["value.converter.schemas.enable"] = "false"

	first := Debezium(t).Start(t, EngineOptions{Properties: properties})
	first.WaitForStreaming(t)
	db.Exec(t, "UPDATE item SET id = 2")
	first.WaitForOutput(t, `"headers":{"__debezium.oldkey":{"id":1},"__debezium.context.connectorLogicalName":"srv"`)
	first.Stop(t)
	if status := first.Status(t); !strings.Contains(status.Offset, `"file":"binlog.`) || status.Failure != "" {
		t.Errorf("after the stop: %+v", status)
	}

	db.Exec(t, "INSERT INTO item VALUES (3)")
	second := Debezium(t).Start(t, EngineOptions{Properties: properties, Resume: first})
	second.WaitForOutput(t, `{"topic":"srv.`+db.Name+`.item","key":{"id":3},"value":{"before":null,"after":{"id":3}`)
	if output := strings.Join(second.Lines(t), "\n"); strings.Contains(output, `"op":"r"`) {
		t.Errorf("the second engine took a snapshot:\n%s", output)
	}
}

func TestLatestDebeziumReadsPostgres(t *testing.T) {
	t.Parallel()
	db := NewPostgres(t, PostgresOptions{Settings: []string{"wal_level=logical", "max_wal_senders=4"}}).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)")
	engine := NewDebezium(t, DebeziumOptions{Version: DebeziumLatest}).Start(t, EngineOptions{Properties: db.DebeziumProperties("pg")})
	engine.WaitForStreaming(t)
	db.Exec(t, "INSERT INTO item VALUES (7)")
	engine.WaitForOutput(t, `"after":{"id":7},"source":{"version":`+strconv.Quote(string(DebeziumLatest)))
}

func TestConnectWorkerStoresTheOffset(t *testing.T) {
	t.Parallel()
	db := MySQL(t, MySQL84).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)", "INSERT INTO item VALUES (1)")
	properties := db.Server.DebeziumProperties("worker")
	properties["database.include.list"] = db.Name

	worker := NewConnect(t, Kafka(t), DebeziumOptions{})
	worker.Create(t, "shop", properties)
	stored := func() bool { return strings.Contains(worker.Offsets(t, "shop"), `"file":"binlog.`) }
	Eventually(t, "an offset", stored)
	worker.StopConnector(t, "shop")
	if !stored() {
		t.Error("the offset went with the task")
	}
	worker.Delete(t, "shop")
}
