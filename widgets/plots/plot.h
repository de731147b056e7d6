#pragma once

#include "widgets/common/legend.h"

class QCPAxis;
class QCPGraph;
class QCPItemStraightLine;
class QCPItemText;
class QCustomPlot;
class QHBoxLayout;
class QLabel;
class QToolButton;

namespace blindspot {

/// A plot that follows the palette, with a legend, values under the cursor, zooming and a log scale.
class Plot : public QWidget {
    Q_OBJECT

public:
    QCustomPlot &canvas() const { return *canvas_; }
    /// What is written beside the cursor, or empty.
    QString hoverText() const;
    /// What is shown while there is nothing to plot.
    void setEmptyText(const QString &text);

    bool eventFilter(QObject *watched, QEvent *event) override;

protected:
    Plot(const char *name, const QString &spokenName, const QString &emptyText);

    struct Extent {
        double left = 0;
        double right = 1;
        double lowest = 0; ///< The smallest value above zero, where a log scale starts.
        double top = 0;
        double bottom = 0;    ///< A targeted loss and a margin lie below zero.
        double limitsTop = 0; ///< Of lines that the scale should reach besides the data.
        double logTop = 0;    ///< As limitsTop, for a log scale.

        void include(double value);
    };

    struct Hover {
        double x = 0;
        QString text;
    };

    /// The values nearest to `x`.
    virtual Hover hoverAt(double x) const = 0;

    /// Before Log and Fit.
    void addButton(QToolButton *button);
    QCPGraph *addCurve(QColor colour, Legend::Mark mark, QCPAxis *valueAxis = nullptr);
    /// A second axis at the right, for a figure. It runs from 0 to 1, or as far as its curves go.
    QCPAxis *figureAxis(const QString &label);
    /// Shows all of `extent`, unless the user has zoomed. Without one, the plot is empty.
    void redraw(const std::optional<Extent> &extent, const QString &summary, const QList<Legend::Entry> &legend);
    bool isLogarithmic() const;

    void changeEvent(QEvent *event) override;

private:
    void followPalette();
    void setLogarithmic(bool isOn);
    void fit();
    void showHover();

    QCustomPlot *canvas_;
    QHBoxLayout *header_;
    QLabel *summary_;
    QToolButton *log_;
    QToolButton *fit_;
    Legend *legend_;
    QCPItemText *emptyText_;
    QCPItemStraightLine *hoverLine_;
    QCPItemText *hoverText_;
    std::optional<Extent> extent_;
    std::optional<QPointF> cursor_;
    bool isFitting_ = false;
};

/// Gives the axes, the grid and the ground the palette's colours.
void applyPalette(QCustomPlot &plot, const QPalette &palette);

} // namespace blindspot
