// A rule for Yosys's techmap: a choice among 8 or 16 words ends in the 7 series' hard multiplexers.
(* techmap_celltype = "$bmux" *)
module wide_select (A, S, Y);
  parameter WIDTH = 1;
  parameter S_WIDTH = 3;
  localparam HALF = WIDTH << (S_WIDTH - 1);
  input [2 * HALF - 1:0] A;
  input [S_WIDTH - 1:0] S;
  output [WIDTH - 1:0] Y;
  parameter [2 * HALF - 1:0] _TECHMAP_CONSTMSK_A_ = 0;
  wire _TECHMAP_FAIL_ = S_WIDTH < 3 || WIDTH < 4;

  wire [WIDTH - 1:0] low, high;
  if (S_WIDTH >= 3)
    \$bmux #(.WIDTH(WIDTH), .S_WIDTH(S_WIDTH - 1))
      lower (.A(A[0 +: HALF]), .S(S[S_WIDTH - 2:0]), .Y(low)),
      upper (.A(A[HALF +: HALF]), .S(S[S_WIDTH - 2:0]), .Y(high));

  // A bit that is constant in the first word is padding, or part of a table. LUTs suit it better.
  genvar n;
  for (n = 0; n < WIDTH; n = n + 1)
    if (S_WIDTH > 4 || _TECHMAP_CONSTMSK_A_[n]) assign Y[n] = S[S_WIDTH - 1] ? high[n] : low[n];
    else if (S_WIDTH == 4) MUXF8 hard (.I0(low[n]), .I1(high[n]), .S(S[S_WIDTH - 1]), .O(Y[n]));
    else MUXF7 hard (.I0(low[n]), .I1(high[n]), .S(S[S_WIDTH - 1]), .O(Y[n]));
endmodule
