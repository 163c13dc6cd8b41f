"""The heavy work behind regimes: floods, integrals and tables that suit any grid."""
