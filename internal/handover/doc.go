// Package handover passes TCP sockets along a Unix connection, beside the bytes that it carries.
// A server that holds a program's own socket can move its data without the guest, and without copies.
//
// A socket is named by its cookie, and arrives no later than the bytes that are written after it
// was offered. It may also not arrive at all, so there must be another way.
package handover
