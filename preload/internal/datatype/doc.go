// Package datatype gives the program's buffers, whatever their MPI datatypes and
// wherever they lie, as the bytes that a message would hold.
//
// A [Catalog] describes a datatype, and turns its constructors into a tree of loops.
// A [Stage] walks that tree to copy any piece of a buffer in or out, so a call needs
// no whole copy of its data. Where there is no tree, MPI packs the elements.
package datatype
