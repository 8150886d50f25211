package conntrack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func openNetlink(protocol, flags int) (int, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|flags, protocol)
	if err != nil {
		return -1, fmt.Errorf("opening a netlink socket: %w", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return -1, errors.Join(fmt.Errorf("binding a netlink socket: %w", err), unix.Close(fd))
	}
	return fd, nil
}

// keepEvents has the kernel drop every event that is not for one of these destination ports, unless all are wanted.
func keepEvents(fd int, ports []uint16, all bool) error {
	const drop, keep = 0, 1 << 16
	program := []bpf.Instruction{bpf.LoadConstant{Dst: bpf.RegA, Val: messageHeaderSize + netfilterHeaderSize}}
	find := bpf.ExtNetlinkAttr
	for _, kind := range []uint32{attrTupleOrig, tupleProto, protoDestinationPort} {
		program = append(program,
			bpf.LoadConstant{Dst: bpf.RegX, Val: kind},
			bpf.LoadExtension{Num: find},
			bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: 0, SkipTrue: 1},
			bpf.RetConstant{Val: drop})
		find = bpf.ExtNetlinkAttrNested
	}
	program = append(program, bpf.TAX{}, bpf.LoadIndirect{Off: attrHeaderSize, Size: 2})
	for _, port := range ports {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(port), SkipFalse: 1}, bpf.RetConstant{Val: keep})
	}
	program = append(program, bpf.RetConstant{Val: drop})
	if all {
		program = []bpf.Instruction{bpf.RetConstant{Val: keep}}
	}
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}

func encodeAttribute(kind uint16, parts ...[]byte) []byte {
	data := slices.Concat(make([]byte, attrHeaderSize), slices.Concat(parts...))
	binary.NativeEndian.PutUint16(data, uint16(len(data)))
	binary.NativeEndian.PutUint16(data[2:], kind)
	return append(data, make([]byte, align(len(data))-len(data))...)
}

func requestDump(fd int, kind uint16, body []byte) error {
	return request(fd, kind, unix.NLM_F_DUMP, body)
}

func request(fd int, kind, flags uint16, body []byte) error {
	request := append(make([]byte, messageHeaderSize), body...)
	binary.NativeEndian.PutUint32(request, uint32(len(request)))
	binary.NativeEndian.PutUint16(request[4:], kind)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|flags)
	return unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK})
}

// readDump passes each message's body to visit, which must not keep it.
func readDump(fd int, visit func(body []byte)) error {
	buffer := make([]byte, 32<<10)
	for {
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		for m := range messages(buffer[:n]) {
			if m.kind != unix.NLMSG_DONE && m.kind != unix.NLMSG_ERROR {
				visit(m.body)
				continue
			}
			if len(m.body) >= 4 {
				if code := int32(binary.NativeEndian.Uint32(m.body)); code < 0 {
					return syscall.Errno(-code)
				}
			}
			return nil
		}
	}
}

// localPrefixes reads the routes of type local. The interfaces' addresses would miss the load balancer's own address,
// which Google Cloud routes to the node without assigning it.
func localPrefixes() (local []netip.Prefix, err error) {
	fd, err := openNetlink(unix.NETLINK_ROUTE, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, unix.Close(fd)) }()
	const lengthAt, tableAt, typeAt = 1, 4, 7
	request := make([]byte, unix.SizeofRtMsg)
	// Only with strict checking does the kernel skip the other tables, which may hold the whole Internet.
	if unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1) == nil {
		request[tableAt] = unix.RT_TABLE_LOCAL
	}
	if err := requestDump(fd, unix.RTM_GETROUTE, request); err != nil {
		return nil, err
	}
	err = readDump(fd, func(body []byte) {
		if len(body) < unix.SizeofRtMsg || body[typeAt] != unix.RTN_LOCAL || body[tableAt] != unix.RT_TABLE_LOCAL {
			return
		}
		if address, ok := netip.AddrFromSlice(attribute(body[unix.SizeofRtMsg:], unix.RTA_DST)); ok {
			local = append(local, netip.PrefixFrom(address, int(body[lengthAt])))
		}
	})
	return local, err
}

// setting reads net.netfilter.nf_conntrack_<name>.
func setting(name string, fallback int) int {
	text, err := os.ReadFile("/proc/sys/net/netfilter/nf_conntrack_" + name)
	if err != nil {
		return fallback
	}
	value, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fallback
	}
	return value
}
