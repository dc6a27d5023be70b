package replicant

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/mysqlconn"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant/internal/binlog"
)

// errPurged marks a server that no longer has binlogs that the stream needs.
var errPurged = errors.New("has purged binlogs that the stream still needs")

// errLacking marks a server that does not have all that the stream delivered.
var errLacking = errors.New("lacks transactions that this stream has delivered")

// checkHistory confirms that the server has all that the stream delivered, and still logs all that it did not.
func (r *run) checkHistory(conn *mysqlconn.Conn, end mysqlconn.Point) error {
	head, server := r.state.Head, r.server
	sameServer := head.Server == server.ID
	byGTID := head.ByGTID && server.HasGTIDs() && head.MariaDB == server.MariaDB
	if !sameServer && (!byGTID || r.state.GTIDs.IsEmpty()) {
		return fmt.Errorf("this stream belongs to server %s, and %s is server %s, which shares no GTIDs with it: "+
			"point --source at the first server, or start another stream with another --name", head.Server, server.Host, server.ID)
	}
	logs, err := server.Logs(conn)
	if err != nil {
		return err
	}
	if byGTID {
		return r.checkGTIDs(conn, end, logs)
	}
	i := slices.IndexFunc(logs, func(log offsets.Position) bool { return log.File == head.File })
	switch {
	case i >= 0 && head.Offset <= logs[i].Offset:
		return nil
	case len(logs) > 0 && head.Compare(logs[0]) < 0:
		return r.purged("from " + head.String())
	}
	return r.lacking("up to " + head.String())
}

func (r *run) checkGTIDs(conn *mysqlconn.Conn, end mysqlconn.Point, logs []offsets.Position) (err error) {
	ours := r.state.GTIDs
	// The binlog hands out a transaction a moment before the server counts it as executed.
	const patience, pause = 20, 50 * time.Millisecond
	for attempt := 0; !end.GTIDs.Contains(ours); attempt++ {
		if attempt == patience {
			return r.lacking(ours.Minus(end.GTIDs).String())
		}
		time.Sleep(pause)
		if end, err = r.server.End(conn); err != nil {
			return err
		}
	}
	query := "SELECT @@GLOBAL.gtid_purged"
	if r.server.MariaDB {
		if err := r.checkMariaDBPosition(conn, logs); err != nil {
			return err
		}
		query = fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", mysqlconn.Literal(logs[0].File), binlog.FirstOffset)
	}
	row, err := conn.QueryRow(query)
	if err != nil {
		return err
	}
	gone, err := offsets.ParseGTIDSet(row[0])
	switch {
	case err != nil:
		return err
	case !ours.Contains(gone):
		return r.purged(gone.Minus(ours).String())
	case r.server.MariaDB && r.state.Head.Server != r.server.ID:
		return r.checkMariaDBHistory()
	}
	return nil
}

// checkMariaDBHistory has the server look up the stream's last GTIDs. A higher
// number in the same domain proves nothing, since every server starts in domain 0.
func (r *run) checkMariaDBHistory() error {
	_, err := r.scan(r.point(), true, func(e *binlog.Event) bool { return e.Kind != binlog.NewFile })
	if binlog.IsRefusal(err) {
		return r.lacking(r.state.GTIDs.String())
	}
	return err
}

// checkMariaDBPosition tells apart servers that share an id and a domain, as all do by default.
func (r *run) checkMariaDBPosition(conn *mysqlconn.Conn, logs []offsets.Position) error {
	head := r.state.Head
	if head.Server != r.server.ID || !slices.ContainsFunc(logs, func(log offsets.Position) bool { return log.File == head.File }) {
		return nil
	}
	row, err := conn.QueryRow(fmt.Sprintf("SELECT IFNULL(BINLOG_GTID_POS(%s, %d), '?')", mysqlconn.Literal(head.File), head.Offset))
	if err != nil {
		return err
	}
	if there, err := offsets.ParseGTIDSet(row[0]); err != nil || !r.state.GTIDs.Contains(there) {
		return r.lacking("up to " + head.String())
	}
	return nil
}

func (r *run) purged(what string) error {
	return fmt.Errorf("MySQL at %s %w (%s): set source.on_purge = \"copy\" to copy the tables again, "+
		"or accept the gap with `replicant offsets set now`; and keep binlogs longer (binlog_expire_logs_seconds)", r.server.Host, errPurged, what)
}

func (r *run) lacking(what string) error {
	return fmt.Errorf("MySQL at %s %w (%s), so it is another source, "+
		"a replica that is behind, or was reset: point --source at a server that has them, "+
		"move the stream with `replicant offsets set`, or start another stream with another --name",
		r.server.Host, errLacking, what)
}

// retryIfCopying makes errPurged transient if the next connect will answer it with a new copy.
func (r *run) retryIfCopying(err error) error {
	if errors.Is(err, errPurged) && r.options.OnPurge == actionCopy {
		return fault.Transient(err)
	}
	return err
}

// explainRefusal finds out why the server would not send its binlog.
func (r *run) explainRefusal(refusal error) error {
	hadGTIDs := r.server.HasGTIDs()
	conn, _, err := r.tryServer(r.server.Host)
	conn.Quit()
	switch {
	case err != nil:
		return r.retryIfCopying(err)
	case hadGTIDs != r.server.HasGTIDs():
		return fault.Transient(refusal)
	}
	return r.refused(r.state.Head.String(), refusal)
}

// refused adds the likely cause to the server's refusal to send its binlog after a place.
func (r *run) refused(place string, refusal error) error {
	refusal = fmt.Errorf("MySQL at %s refuses to send its binlog after %s: %w", r.server.Host, place, refusal)
	// Under ON a server sends no transaction without a GTID, and under OFF none with one.
	if mode := r.server.Variables["gtid_mode"]; !r.state.Head.ByGTID && (mode == "ON" || mode == "OFF") {
		return fmt.Errorf("%w; if gtid_mode was switched while the stream was behind, set it to %s_PERMISSIVE until the stream has caught up", refusal, mode)
	}
	return refusal
}
