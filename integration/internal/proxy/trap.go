package proxy

// trap is a fault that waits at an offset in the server's replies.
type trap struct {
	after  int
	cut    bool
	choose func(request []byte) bool // nil picks every link
	passed map[*link]int             // bytes from the server since the trap was set
	sprung chan struct{}
}

func (p *Proxy) arm(t *trap) <-chan struct{} {
	t.passed, t.sprung = map[*link]int{}, make(chan struct{})
	p.update(func() { p.trap = t })
	return t.sprung
}

// tamper applies the trap to a reply on l. It returns what to deliver, and whether that is the last.
func (p *Proxy) tamper(l *link, data []byte) (deliver []byte, last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trap
	if t == nil || len(data) == 0 || t.choose != nil && !t.choose(l.request) {
		return data, false
	}
	at := t.after - t.passed[l]
	if at >= len(data) {
		t.passed[l] += len(data)
		return data, false
	}
	p.trap = nil
	close(t.sprung)
	if t.cut {
		return data[:at], true
	}
	data[at] ^= 0xff
	return data, false
}
