package state

import (
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/offsets"
)

// Progress is the part of a checkpoint that an onlooker follows from commit to commit.
type Progress struct {
	Head   Head
	GTIDs  offsets.GTIDSet
	Copies map[events.TableName]*Copy
}

// Apply takes in a checkpoint, or the entries that a commit changed. It passes
// over what it cannot read: to refuse that is up to the stream, with Load.
func (p *Progress) Apply(changed offsets.Checkpoint) {
	if p.Copies == nil {
		p.Copies = map[events.TableName]*Copy{}
	}
	s := State{Head: p.Head, GTIDs: p.GTIDs, Copies: p.Copies}
	for key, value := range changed {
		switch kind, name, _ := strings.Cut(key, "/"); {
		case kind == copyKind && value == "":
			delete(s.Copies, tableOf(name))
		case kind == headKey:
			s.Head = Head{}
			_ = s.load(key, value)
		case kind == copyKind, kind == gtidKind:
			_ = s.load(key, value)
		}
	}
	p.Head, p.GTIDs = s.Head, s.GTIDs
}

// CheckFormat refuses the checkpoint of a binlog stream that Load would refuse. One of another kind passes.
func CheckFormat(checkpoint offsets.Checkpoint) error {
	if checkpoint[formatKey] == "" && checkpoint[headKey] == "" {
		return nil
	}
	_, err := Load(checkpoint)
	return err
}
