"""The speech model, and what runs it on clips: graphs, Viterbi alignment and Baum-Welch."""
