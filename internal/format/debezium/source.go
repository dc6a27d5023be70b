package debezium

import (
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var sourceSchema = structOf("io.debezium.connector.mysql.Source", 1,
	stringSchema.as("version"), stringSchema.as("connector"), stringSchema.as("name"), int64Schema.as("ts_ms"),
	stringSchema.logical("io.debezium.data.Enum",
		parameter{"allowed", "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},
	).orNull().withDefault([]byte(`"false"`)).as("snapshot"),
	stringSchema.as("db"), stringSchema.orNull().as("sequence"),
	int64Schema.orNull().as("ts_us"), int64Schema.orNull().as("ts_ns"),
	stringSchema.orNull().as("table"), int64Schema.as("server_id"), stringSchema.orNull().as("gtid"),
	stringSchema.as("file"), int64Schema.as("pos"), int32Schema.as("row"),
	int64Schema.orNull().as("thread"), stringSchema.orNull().as("query"),
)

var markerNames = [...]string{
	events.Streamed: "false", events.Copied: "true", events.First: "first",
	events.FirstInTable: "first_in_data_collection", events.LastInTable: "last_in_data_collection",
	events.Last: "last", events.Incremental: "incremental",
}

func sourceOpening(o Options) []byte {
	dst := jsontext.AppendString([]byte(`"source":{"version":`), o.Version)
	dst = jsontext.AppendString(append(dst, `,"connector":"mysql","name":`...), o.Name)
	return append(dst, `,"ts_ms":`...)
}

// appendSourceHead appends the source member up to the row number, which alone differs within an origin.
func (e *Encoder) appendSourceHead(dst []byte, o *events.Origin, at time.Time, table events.TableName, marker events.Marker) []byte {
	dst = jsontext.AppendInt(append(dst, e.sourceOpening...), at.UnixMilli())
	dst = append(append(dst, `,"snapshot":"`...), markerNames[marker]...)
	dst = jsontext.AppendString(append(dst, `","db":`...), table.Database)
	dst = jsontext.AppendInt(append(dst, `,"sequence":null,"ts_us":`...), at.UnixMicro())
	dst = jsontext.AppendInt(append(dst, `,"ts_ns":`...), at.UnixNano())
	dst = appendStringOrNull(append(dst, `,"table":`...), table.Name)
	dst = jsontext.AppendUint(append(dst, `,"server_id":`...), uint64(o.ServerID))
	dst = appendStringOrNull(append(dst, `,"gtid":`...), o.GTID)
	dst = jsontext.AppendString(append(dst, `,"file":`...), o.File)
	dst = jsontext.AppendUint(append(dst, `,"pos":`...), o.Offset)
	return append(dst, `,"row":`...)
}

func appendSourceTail(dst []byte, o *events.Origin) []byte {
	dst = appendIntOrNull(append(dst, `,"thread":`...), int64(o.Thread), o.Thread != 0)
	return append(dst, `,"query":null}`...)
}

// run is what consecutive rows share: their table, and the text around their numbers.
type run struct {
	table  *table
	origin *events.Origin
	marker events.Marker

	head []byte // from the end of the after image to the row number
	tail []byte // from there to total_order, or past a null transaction block
	// counted says that the transaction block is there.
	counted bool
}

// enter makes e.run fit c.
func (e *Encoder) enter(c *events.Change) (err error) {
	r := &e.run
	if r.table == nil || r.table.Table != c.Table {
		if r.table, err = e.lookUp(c.Table); err != nil {
			return err
		}
	} else if r.origin == c.Origin && r.marker == c.Marker {
		return nil
	}
	r.origin, r.marker = c.Origin, c.Marker
	r.head = e.appendSourceHead(append(r.head[:0], ','), c.Origin, c.Origin.Time, c.Table.TableName, c.Marker)
	r.tail = append(appendSourceTail(r.tail[:0], c.Origin), `,"transaction":`...)
	if r.counted = e.options.Transactions && c.Origin.Transaction != ""; r.counted {
		r.tail = append(jsontext.AppendString(append(r.tail, `{"id":`...), c.Origin.Transaction), `,"total_order":`...)
	} else {
		r.tail = append(r.tail, null...)
	}
	return nil
}
