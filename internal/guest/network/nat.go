package network

import (
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/guest/tunnel"
)

const (
	natTable, natChain = "sandlot", "output"

	natPriority   = -100
	verdictDrop   = 0
	verdictAccept = 1
)

// redirect turns what leaves loopback to the tunnel's ports. In nft's words:
//
//	table inet sandlot { chain output { type nat hook output priority -100
//		udp dport 53 redirect to :DNS
//		tcp dport 53 redirect to :TCP
//		ip daddr 127.0.0.0/8 accept
//		ip6 daddr ::1 accept
//		meta l4proto tcp redirect to :TCP
//		drop
//	} }
//
// The sender of a dropped packet gets EPERM at once.
func redirect(tcpPort, dnsPort int) error {
	// It is never closed: that would wait for the kernel to free what the transaction used, which
	// takes longer than all the rest of a start.
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return fmt.Errorf("opening netfilter: %w", err)
	}
	tcp, udp := meta(unix.NFT_META_L4PROTO, unix.IPPROTO_TCP), meta(unix.NFT_META_L4PROTO, unix.IPPROTO_UDP)
	toDNS := payload(unix.NFT_PAYLOAD_TRANSPORT_HEADER, 2, portBytes(tunnel.DNSPort))
	priority := int32(natPriority)
	batch := []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}
	return exchange(socket, []message{
		{what: "using nftables", kind: unix.NFNL_MSG_BATCH_BEGIN, body: batch},
		nft("adding an nftables table", unix.NFT_MSG_NEWTABLE, text(unix.NFTA_TABLE_NAME, natTable)),
		nft("adding a NAT chain", unix.NFT_MSG_NEWCHAIN,
			text(unix.NFTA_CHAIN_TABLE, natTable), text(unix.NFTA_CHAIN_NAME, natChain), text(unix.NFTA_CHAIN_TYPE, "nat"),
			nested(unix.NFTA_CHAIN_HOOK, number(unix.NFTA_HOOK_HOOKNUM, unix.NF_INET_LOCAL_OUT), number(unix.NFTA_HOOK_PRIORITY, uint32(priority)))),
		rule(udp, toDNS, redirectTo(dnsPort)),
		rule(tcp, toDNS, redirectTo(tcpPort)),
		rule(meta(unix.NFT_META_NFPROTO, unix.NFPROTO_IPV4), payload(unix.NFT_PAYLOAD_NETWORK_HEADER, 16, loopback4[:1]), verdict(verdictAccept)),
		rule(meta(unix.NFT_META_NFPROTO, unix.NFPROTO_IPV6), payload(unix.NFT_PAYLOAD_NETWORK_HEADER, 24, loopback6[:]), verdict(verdictAccept)),
		rule(tcp, redirectTo(tcpPort)),
		rule(verdict(verdictDrop)),
		{what: "committing to nftables", kind: unix.NFNL_MSG_BATCH_END, body: batch},
	})
}

func nft(what string, kind uint16, attributes ...[]byte) message {
	return message{what: what, kind: unix.NFNL_SUBSYS_NFTABLES<<8 | kind, flags: unix.NLM_F_CREATE | unix.NLM_F_APPEND,
		body: append([]byte{unix.NFPROTO_INET, unix.NFNETLINK_V0, 0, 0}, slices.Concat(attributes...)...)}
}

func rule(expressions ...[]byte) message {
	return nft("adding a NAT rule", unix.NFT_MSG_NEWRULE,
		text(unix.NFTA_RULE_TABLE, natTable), text(unix.NFTA_RULE_CHAIN, natChain), nested(unix.NFTA_RULE_EXPRESSIONS, expressions...))
}

func expression(name string, attributes ...[]byte) []byte {
	return nested(unix.NFTA_LIST_ELEM, text(unix.NFTA_EXPR_NAME, name), nested(unix.NFTA_EXPR_DATA, attributes...))
}

// meta matches a one-byte property of the packet.
func meta(key uint32, want byte) []byte {
	return append(expression("meta", number(unix.NFTA_META_KEY, key), number(unix.NFTA_META_DREG, unix.NFT_REG_1)), equals([]byte{want})...)
}

// payload matches the bytes at an offset in one of the packet's headers.
func payload(header, offset uint32, want []byte) []byte {
	return append(expression("payload", number(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1), number(unix.NFTA_PAYLOAD_BASE, header),
		number(unix.NFTA_PAYLOAD_OFFSET, offset), number(unix.NFTA_PAYLOAD_LEN, uint32(len(want)))), equals(want)...)
}

func equals(want []byte) []byte {
	return expression("cmp", number(unix.NFTA_CMP_SREG, unix.NFT_REG_1), number(unix.NFTA_CMP_OP, unix.NFT_CMP_EQ),
		nested(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, want)))
}

func immediate(register uint32, data []byte) []byte {
	return expression("immediate", number(unix.NFTA_IMMEDIATE_DREG, register), nested(unix.NFTA_IMMEDIATE_DATA, data))
}

func verdict(code uint32) []byte {
	return immediate(unix.NFT_REG_VERDICT, nested(unix.NFTA_DATA_VERDICT, number(unix.NFTA_VERDICT_CODE, code)))
}

func redirectTo(port int) []byte {
	return append(immediate(unix.NFT_REG_1, attribute(unix.NFTA_DATA_VALUE, portBytes(port))),
		expression("redir", number(unix.NFTA_REDIR_REG_PROTO_MIN, unix.NFT_REG_1))...)
}

func portBytes(port int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(port)) }
